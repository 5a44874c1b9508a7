#include "cluster/membership/lease.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/random_id.h"
#include "base/stop.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

constexpr auto renewal_interval = 500ms;
constexpr auto lease_margin = 1s;
// This long after a hub was lost, the journal is no longer kept for a replay of its lanes.
constexpr const char* lost_hub_memory = "5 minutes";

Problem ran_out() {
  return {.code = "cluster.lease_lost",
          .summary = "The hub's lease has run out, so other hubs take over its work.",
          .cause = "It was frozen, or the store did not answer in time.",
          .fix = "It joins again by itself.",
          .retry = Retry::with_backoff};
}

}  // namespace

Lease::Lease(Database& database, const Identity& identity, Stop stop)
    : database_(database), id_(random_id()), session_(database.connect(stop)) {
  register_hub(identity, stop);
  renew(stop);
  renewer_ = std::jthread([this](Stop done) { keep_renewing(done); });
}

void Lease::register_hub(const Identity& identity, Stop stop) {
  const std::string ours = std::to_string(protocol);
  const postgres::Result others = session_->ask(
      R"(SELECT name, protocol <> $1::text::int4 FROM hubs
         WHERE expires > now() AND (protocol <> $1::text::int4 OR brokers <> $2))",
      {ours, identity.brokers}, stop);
  if (!others.empty()) {
    const bool is_release = others.front().flag(1);
    throw Error(
        {.code = is_release ? "cluster.other_release" : "cluster.other_journal",
         .summary = fmt::format(
             "The hub {} uses this store with {}.", others.front().text(0),
             is_release ? "a release that cannot work with this one" : "other Kafka brokers"),
         .fix = is_release ? "Stop all hubs, and then start them on one release."
                           : "Give every hub the same --journal."});
  }
  session_->ask(
      R"(INSERT INTO hubs (id, name, url, protocol, brokers, expires)
                   VALUES ($1, $2, $3, $4::text::int4, $5, now() + $6::text::interval))",
      {id_, identity.name, identity.url, ours, identity.brokers, std::to_string(length.count())},
      stop);
}

void Lease::renew(Stop stop) {
  Lock lock(mutex_);
  const std::string shares = shares_;
  lock.unlock();
  const Renewal renewal = ++sent_;
  const Clock::time_point sent_at = Clock::now();
  const postgres::Result renewed = session_->ask(
      R"(WITH forgotten AS (
           DELETE FROM hubs WHERE id IN (SELECT id FROM hubs WHERE expires < now() - $5::text::interval
                                         FOR UPDATE SKIP LOCKED) RETURNING id),
         undelivered AS (DELETE FROM mail WHERE recipient IN (SELECT id FROM forgotten))
         UPDATE hubs SET expires = now() + $2::text::interval, is_leaving = $4::text::bool, shares = $3,
           shares_changed = CASE WHEN shares = $3 THEN shares_changed ELSE now() END
         WHERE id = $1 AND expires > clock_timestamp())",
      {id_, std::to_string(length.count()), shares, is_leaving_ ? "t" : "f", lost_hub_memory},
      stop);
  if (renewed.affected() == 0) throw Error(ran_out());
  valid_until_ = sent_at + length - lease_margin;
  confirmed_ = renewal;

  auto membership = std::make_shared<const Membership>(Membership::read(*session_, stop));
  std::set<std::uint64_t> revoked;
  for (const auto row : session_->ask(
           "SELECT held_epoch FROM claims WHERE hub = $1 AND epoch <> held_epoch", {id_}, stop)) {
    revoked.insert(row.number<std::uint64_t>(0));
  }
  lock.lock();
  membership_ = std::move(membership);
  revoked_ = std::move(revoked);
}

void Lease::keep_renewing(Stop stop) {
  while (sleep_unless_stopped(renewal_interval, stop) && is_valid()) {
    try {
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(valid_until_.load() - Clock::now());
      renew(Deadline(left, stop).token());
    } catch (const Cancelled&) {
      break;
    } catch (const std::exception& failure) {
      lapse(problem_of(failure));
    }
  }
  if (!stop.stop_requested()) lapse(ran_out());
}

bool Lease::is_valid() const {
  return !lapsed_.stop_requested() && Clock::now() < valid_until_.load();
}

void Lease::lapse(const Problem& why) {
  if (lapsed_.request_stop()) log::error("cluster", why);
}

void Lease::sign_off() {
  const bool was_valid = is_valid();
  renewer_ = {};
  lapsed_.request_stop();
  try {
    database_.ask(was_valid ? R"(WITH undelivered AS (DELETE FROM mail WHERE recipient = $1)
                                 DELETE FROM hubs WHERE id = $1)"
                            : "UPDATE hubs SET expires = least(expires, now()) WHERE id = $1",
                  {id_}, Deadline(2s).token());
  } catch (const std::exception& failure) {
    log::debug("cluster", failure.what());  // The lease then expires by itself.
  }
}

void Lease::set_shares(const std::vector<int>& shares) {
  const Lock lock(mutex_);
  shares_.clear();
  for (const int share : shares) shares_.push_back(static_cast<char>(share));
  std::ranges::sort(shares_);
}

std::shared_ptr<const Membership> Lease::membership() const {
  const Lock lock(mutex_);
  return membership_;
}

bool Lease::is_revoked(std::uint64_t epoch) const {
  const Lock lock(mutex_);
  return revoked_.contains(epoch);
}

}  // namespace rowtide::cluster
