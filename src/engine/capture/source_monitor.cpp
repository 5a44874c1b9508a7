#include "engine/capture/source_monitor.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/safety/approval.h"

namespace rowtide {
namespace {

Problem other_source() {
  return approval_problem(
      Approval::Step::change_database,
      "The source is another database than before, so no changes are read from it.",
      "Its URL has been edited, or now leads to another server, which is not a promoted standby.");
}

}  // namespace

bool SourceMonitor::admits(Stop stop) {
  const DatabaseIdentity now = source_.identify(stop);
  const Lock lock(saving_);
  std::optional<PipelineRecord> record = store_.pipeline();
  if (record && !now.id.empty() && record->source_database != now.id) {
    // An entity's lane may run in another process, so its approval is read from the store.
    const auto uses_it = [&](const EntityRecord& entity) {
      return entity.databases && !entity.databases->source.empty() &&
             now.continues(entity.databases->source);
    };
    const bool has_moved = !now.continues(record->source_database);
    if (has_moved) ++moves_;
    if (has_moved && std::ranges::none_of(store_.entities(), uses_it)) {
      if (!refuses_.exchange(true)) has_new_refusal_ = true;
      return false;
    }
    record->source_database = now.id;
    store_.save_pipeline(*record);
  }
  refuses_ = false;
  return true;
}

void SourceMonitor::require_admitted(Stop stop) {
  if (!admits(stop)) throw NeedsApproval(other_source());
}

std::optional<Problem> SourceMonitor::refusal() const {
  return refuses_ ? std::optional(other_source()) : std::nullopt;
}

void SourceMonitor::probe(Stop stop) {
  Lock lock(mutex_);
  if (!unanswered_since_) unanswered_since_ = Clock::now();
  lock.unlock();
  const auto asked_at = std::chrono::system_clock::now();
  LogStatus status = source_.log().status(stop);
  lag_.note_probe(std::move(status), asked_at, std::chrono::system_clock::now());
  lock.lock();
  unanswered_since_.reset();
}

std::optional<Problem> SourceMonitor::silence() const {
  constexpr std::chrono::seconds patience{10};
  const Lock lock(mutex_);
  if (!unanswered_since_ || Clock::now() - *unanswered_since_ < patience) return std::nullopt;
  return Problem{.code = "source.silent",
                 .summary = "The source has stopped answering.",
                 .fix = "Check the server, its free connections and the network to it.",
                 .retry = Retry::with_backoff};
}

}  // namespace rowtide
