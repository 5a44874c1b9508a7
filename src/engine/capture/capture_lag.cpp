#include "engine/capture/capture_lag.h"

#include <algorithm>
#include <utility>

namespace rowtide {
namespace {

constexpr std::size_t most_waiting_probes = 16;
// While commits come this often, the next is taken to be as far behind as the last one was.
constexpr std::chrono::seconds steady_flow{1};
// A shorter delay is not shown, or every commit would change the status of every quiet table.
constexpr std::chrono::seconds least_delay{1};

std::chrono::milliseconds elapsed(CaptureLag::Time from, CaptureLag::Time to) {
  return std::chrono::floor<std::chrono::milliseconds>(std::max(from, to) - from);
}

}  // namespace

void CaptureLag::note_probe(LogStatus status, Time asked_at, Time answered_at) {
  const Lock lock(mutex_);
  // What was known before an outage does not say whether anything was committed during it.
  if (!is_answering(answered_at)) {
    passed_.reset();
    delivery_.reset();
  }
  answered_at_ = answered_at;
  held_bytes_ = status.held_bytes;
  has_commit_times_ = status.clock.has_value();
  if (status.clock) {
    const Time clock = *status.clock;
    clock_lead_ = clock - std::clamp(clock, std::min(asked_at, answered_at), answered_at);
  }
  if (waiting_.size() == most_waiting_probes) waiting_.pop_back();
  waiting_.push_back({asked_at, std::move(status.is_reached_at)});
}

void CaptureLag::note_append(const Position& position, CommitTime latest, bool is_drained,
                             Time now) {
  const Lock lock(mutex_);
  const bool is_new = std::exchange(latest_commit_, latest) != latest && latest != CommitTime();
  if (is_new && has_commit_times_) delivery_ = {latest - clock_lead_, now};
  while (!waiting_.empty()) {
    const Probe& probe = waiting_.front();
    if (!(probe.is_reached_at ? probe.is_reached_at(position) : is_drained)) break;
    passed_ = probe.asked_at;
    waiting_.pop_front();
  }
}

Lag CaptureLag::lag(Time now) const {
  const Lock lock(mutex_);
  if (!is_answering(now)) return std::nullopt;
  if (delivery_ && now - delivery_->appended_at < steady_flow) {
    const auto delay = elapsed(delivery_->committed_at, delivery_->appended_at);
    return delay < least_delay ? std::chrono::milliseconds(0) : delay;
  }
  if (passed_ && now - *passed_ <= grace) return std::chrono::milliseconds(0);
  if (delivery_) return elapsed(std::max(delivery_->committed_at, passed_.value_or(Time())), now);
  return passed_ ? Lag(elapsed(*passed_, now)) : std::nullopt;
}

std::chrono::milliseconds CaptureLag::age_of(CommitTime commit, Time now) const {
  const Lock lock(mutex_);
  return elapsed(commit - clock_lead_, now);
}

std::optional<std::uint64_t> CaptureLag::held_bytes(Time now) const {
  const Lock lock(mutex_);
  return is_answering(now) ? held_bytes_ : std::nullopt;
}

}  // namespace rowtide
