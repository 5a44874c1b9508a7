#include "engine/safety/target_watch.h"

#include <algorithm>
#include <utility>

#include "sdk/address_watch.h"

namespace rowtide {
namespace {

constexpr std::chrono::milliseconds shortest_validity{250};
// An answer lasts at least this many times as long as it took, which bounds the cost of asking.
constexpr int validity_per_wait = 50;

}  // namespace

DatabaseIdentity TargetWatch::ask(Stop stop) {
  const Clock::time_point start = Clock::now();
  if (const Lock lock(mutex_); !unanswered_since_) unanswered_since_ = start;
  DatabaseIdentity now;
  try {
    now = target_.identify(stop);
  } catch (const Error&) {
    // Another server may be the next to answer.
    const Lock lock(mutex_);
    valid_until_ = {};
    // A prompt refusal is no silence, and a lane that meets one reports it.
    if (Clock::now() - start < std::chrono::seconds(1)) unanswered_since_.reset();
    throw;
  }
  const Clock::duration took = std::min<Clock::duration>(Clock::now() - start, shortest_validity);
  const Lock lock(mutex_);
  if (!now.continues(last_.id)) {
    has_changed_ = true;
    doubtful_since_ = asked_at_;
  }
  unanswered_since_.reset();
  last_ = now;
  asked_at_ = start;
  valid_until_ = start + std::max<Clock::duration>(shortest_validity, took * validity_per_wait);
  was_recalled_ = false;
  return now;
}

void TargetWatch::require(const std::string& id, Stop stop) {
  if (!recall(stop).continues(id)) throw_address_moved();
}

DatabaseIdentity TargetWatch::recall(Stop stop) {
  Lock lock(mutex_);
  if (Clock::now() < valid_until_) {
    was_recalled_ = true;
    return last_;
  }
  lock.unlock();
  return ask(stop);
}

void TargetWatch::confirm(Stop stop) {
  if (const Lock lock(mutex_); !was_recalled_) return;
  ask(stop);
}

std::optional<Problem> TargetWatch::silence() const {
  constexpr std::chrono::seconds patience{10};
  const Lock lock(mutex_);
  if (!unanswered_since_ || Clock::now() - *unanswered_since_ < patience) return std::nullopt;
  return Problem{.code = "target.silent",
                 .summary = "The target has stopped answering.",
                 .fix = "Check the server, its load and the network to it.",
                 .retry = Retry::with_backoff};
}

bool TargetWatch::take_change() {
  const Lock lock(mutex_);
  return std::exchange(has_changed_, false);
}

bool TargetWatch::is_in_doubt(Clock::time_point time) {
  const Lock lock(mutex_);
  return time >= doubtful_since_;
}

}  // namespace rowtide
