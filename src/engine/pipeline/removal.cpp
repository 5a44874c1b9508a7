#include "engine/pipeline/removal.h"

#include <fmt/core.h>

#include "base/log.h"
#include "engine/capture/capture.h"
#include "engine/safety/recognition.h"

namespace rowtide {
namespace {

// A pipeline whose journal cannot be read must still be removable.
LogHold hold_to_release(PipelineState& state) {
  try {
    return saved_hold(state.store(), state.open_journal().get());
  } catch (const Error& error) {
    log::warn("journal", error.problem());
    return saved_hold(state.store());
  }
}

}  // namespace

std::vector<std::string> release_targets(const PipelineConfig& config, const Systems& systems,
                                         std::span<const EntityRecord> records, Stop stop) {
  std::vector<std::string> removed;
  for (const TargetConfig& target : config.targets) {
    TableTarget* tables = systems.target(target.name).tables();
    for (const EntityRecord& record : records) {
      if (tables == nullptr || record.target != target.name) continue;
      try {
        for (const std::string& thing : tables->release(owner_name(config, record.id), stop)) {
          removed.push_back(fmt::format("{} on {}", thing, target.name));
        }
      } catch (const Error& error) {
        log::warn(record.id, error.problem());
      }
    }
  }
  return removed;
}

Released drop_pipeline(const PipelineConfig& config, PipelineState& state, Stop stop) {
  state.lock();
  const Systems systems(config);
  const bool has_run = state.has_store() && state.store().pipeline();
  const LogHold hold = has_run ? hold_to_release(state) : LogHold();
  ReplicationSlot* slot = systems.source().log().slot();
  Released released = slot != nullptr ? slot->release(hold, stop) : Released();
  std::vector<std::string>& removed = released.removed;
  if (!has_run && !removed.empty()) note_lost_state(state.store(), true);
  if (state.has_store()) {
    const auto on_targets = release_targets(config, systems, state.store().entities(), stop);
    removed.insert(removed.end(), on_targets.begin(), on_targets.end());
  }
  if (has_run || (state.has_store() && !state.store().entities().empty())) {
    removed.push_back(fmt::format("state and journal of pipeline {}", config.name));
  }
  state.remove();
  return released;
}

}  // namespace rowtide
