#include "cluster/membership/claims.h"

#include <utility>

#include "base/log.h"

namespace rowtide::cluster {

void ClaimReleaser::submit(Release release, Stop stop) noexcept {
  try {
    Lock lock(mutex_);
    queue_.push_back(std::move(release));
    lock.unlock();
    if (!stop.stop_requested()) flush(stop);
  } catch (const std::exception& failure) {
    log::debug("cluster", failure.what());
  }
}

void ClaimReleaser::flush(Stop stop) {
  const Lock one_at_a_time(flushing_);
  for (Lock lock(mutex_); !queue_.empty(); queue_.pop_front()) {
    const Release release = queue_.front();
    lock.unlock();
    const bool was_ours =
        database_
            .ask("UPDATE claims SET hub = NULL WHERE pipeline = $1 AND entity = $2 AND hub = $3",
                 {release.pipeline, release.entity, release.hub}, stop)
            .affected() > 0;
    if (!was_ours && release.if_taken) {
      const std::optional<Offset> from = release.if_taken->from;
      // The new epoch makes the present holder restart the lane, and so find the request.
      database_.ask(R"(UPDATE claims SET epoch = nextval('epochs'),
                                         replay_from = least(replay_from, $3::text::int8)
                       WHERE pipeline = $1 AND entity = $2)",
                    {release.pipeline, release.entity, from ? std::to_string(*from) : "-1"}, stop);
    }
    lock.lock();
  }
}

Claim::Claim(Lease& lease, ClaimReleaser& releaser, ClaimReleaser::Release release,
             const postgres::Record& taken)
    : lease_(lease),
      releaser_(releaser),
      release_(std::move(release)),
      epoch_(taken.number<std::uint64_t>(0)),
      was_seized_(taken.flag(1)) {
  if (taken.cell(2).is_null()) return;
  replay_.emplace();
  if (taken.number<std::int64_t>(2) >= 0) replay_->from = taken.number<Offset>(2);
}

Claim::~Claim() { releaser_.submit(std::move(release_), lease_.lapsed()); }

std::unique_ptr<Claim> Claim::on_pipeline(Lease& lease, ClaimReleaser& releaser,
                                          const std::string& pipeline) {
  lease.database().ask(
      "INSERT INTO claims (pipeline, entity, seat) VALUES ($1, '', 0) ON CONFLICT DO NOTHING",
      {pipeline}, lease.lapsed());
  return take(lease, releaser, pipeline, "", 0);
}

std::unique_ptr<Claim> Claim::on_lane(Lease& lease, ClaimReleaser& releaser,
                                      const std::string& pipeline, const std::string& entity,
                                      std::uint64_t assignment) {
  return take(lease, releaser, pipeline, entity, assignment);
}

std::unique_ptr<Claim> Claim::take(Lease& lease, ClaimReleaser& releaser,
                                   const std::string& pipeline, const std::string& entity,
                                   std::uint64_t assignment) {
  postgres::Result taken;
  try {
    // If two hubs both find the claim free, the second one's UPDATE sees a new holder and fails.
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
        {pipeline, entity, lease.id(), std::to_string(assignment)}, lease.lapsed());
  } catch (const Error& error) {
    // The claim may have been taken all the same, and only the end of the lease would free it.
    lease.lapse(error.problem());
    throw;
  }
  if (taken.empty()) return nullptr;
  return std::unique_ptr<Claim>(
      new Claim(lease, releaser, {lease.id(), pipeline, entity}, taken.front()));
}

void Claim::confirm() const {
  if (!lease_.is_valid()) throw Error(fenced());
  lease_.database().ask("SELECT require($1, $2, $3)",
                        {release_.pipeline, release_.entity, std::to_string(epoch_)},
                        lease_.lapsed());
}

}  // namespace rowtide::cluster
