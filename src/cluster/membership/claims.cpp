#include "cluster/membership/claims.h"

#include <utility>

#include "base/log.h"

namespace rowtide::cluster {

void Returns::hand_in(Slip slip, Stop stop) noexcept {
  try {
    std::unique_lock lock(mutex_);
    slips_.push_back(std::move(slip));
    lock.unlock();
    if (!stop.stop_requested()) flush(stop);
  } catch (const std::exception& failure) {
    log::debug("cluster", failure.what());
  }
}

void Returns::flush(Stop stop) {
  const std::lock_guard one_at_a_time(flushing_);
  for (std::unique_lock lock(mutex_); !slips_.empty(); slips_.pop_front()) {
    const Slip slip = slips_.front();
    lock.unlock();
    const bool was_ours =
        database_
            .ask("UPDATE claims SET hub = NULL WHERE pipeline = $1 AND entity = $2 AND hub = $3",
                 {slip.pipeline, slip.entity, slip.hub}, stop)
            .affected() > 0;
    if (!was_ours && slip.if_taken) {
      const std::optional<Offset> from = slip.if_taken->from;
      // The new epoch makes its present holder begin again, and so find the request.
      database_.ask(R"(UPDATE claims SET epoch = nextval('epochs'),
                                         replay_from = least(replay_from, $3::text::int8)
                       WHERE pipeline = $1 AND entity = $2)",
                    {slip.pipeline, slip.entity, from ? std::to_string(*from) : "-1"}, stop);
    }
    lock.lock();
  }
}

Claim::Claim(Lease& lease, Returns& returns, Returns::Slip slip, const postgres::Record& taken)
    : lease_(lease),
      returns_(returns),
      slip_(std::move(slip)),
      epoch_(taken.number<std::uint64_t>(0)),
      was_seized_(taken.flag(1)) {
  if (taken.cell(2).is_null()) return;
  replay_.emplace();
  if (taken.number<std::int64_t>(2) >= 0) replay_->from = taken.number<Offset>(2);
}

Claim::~Claim() { returns_.hand_in(std::move(slip_), lease_.lapsed()); }

std::unique_ptr<Claim> Claim::on_pipeline(Lease& lease, Returns& returns,
                                          const std::string& pipeline) {
  lease.database().ask(
      "INSERT INTO claims (pipeline, entity, seat) VALUES ($1, '', 0) ON CONFLICT DO NOTHING",
      {pipeline}, lease.lapsed());
  return take(lease, returns, pipeline, "", 0);
}

std::unique_ptr<Claim> Claim::on_lane(Lease& lease, Returns& returns, const std::string& pipeline,
                                      const std::string& entity, std::uint64_t duty) {
  return take(lease, returns, pipeline, entity, duty);
}

std::unique_ptr<Claim> Claim::take(Lease& lease, Returns& returns, const std::string& pipeline,
                                   const std::string& entity, std::uint64_t duty) {
  postgres::Result taken;
  try {
    // Of two hubs that both find it free, the second then finds that its holder has changed.
    taken = lease.database().ask(
        R"(WITH free AS (
             SELECT hub, nextval('epochs') AS epoch FROM claims c
             WHERE pipeline = $1 AND entity = $2 AND duty = $4::text::int8
               AND NOT EXISTS (SELECT FROM hubs WHERE id = c.hub AND expires > now())
               AND EXISTS (SELECT FROM hubs WHERE id = $3 AND expires > now()))
           UPDATE claims c SET hub = $3, epoch = free.epoch, held_epoch = free.epoch FROM free
           WHERE pipeline = $1 AND entity = $2 AND duty = $4::text::int8
             AND c.hub IS NOT DISTINCT FROM free.hub
           RETURNING c.epoch, free.hub IS NOT NULL, replay_from)",
        {pipeline, entity, lease.id(), std::to_string(duty)}, lease.lapsed());
  } catch (const Error& error) {
    // It may have been committed, and nobody would ever hand it back.
    lease.lapse(error.problem());
    throw;
  }
  if (taken.empty()) return nullptr;
  return std::unique_ptr<Claim>(
      new Claim(lease, returns, {lease.id(), pipeline, entity}, taken.front()));
}

void Claim::confirm() const {
  if (!lease_.is_valid()) throw Error(fenced());
  lease_.database().ask("SELECT require($1, $2, $3)",
                        {slip_.pipeline, slip_.entity, std::to_string(epoch_)}, lease_.lapsed());
}

}  // namespace rowtide::cluster
