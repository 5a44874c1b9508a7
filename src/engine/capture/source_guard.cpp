#include "engine/capture/source_guard.h"

#include <algorithm>
#include <chrono>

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

bool SourceGuard::admits(Stop stop) {
  const DatabaseIdentity now = source_.identify(stop);
  const std::lock_guard lock(saving_);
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
      if (!refuses_.exchange(true)) has_changed_ = true;
      return false;
    }
    record->source_database = now.id;
    store_.save_pipeline(*record);
  }
  refuses_ = false;
  return true;
}

void SourceGuard::require(Stop stop) {
  if (!admits(stop)) throw NeedsApproval(other_source());
}

void SourceGuard::await(Stop stop) {
  while (!admits(stop)) sleep_for(std::chrono::milliseconds(500), stop);
}

std::optional<Problem> SourceGuard::problem() const {
  return refuses_ ? std::optional(other_source()) : std::nullopt;
}

}  // namespace rowtide
