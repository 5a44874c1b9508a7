#include "engine/pipeline/removal.h"

#include <fmt/core.h>

#include <set>
#include <utility>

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

// Adds to `released`. Once a target is out of reach, it is not waited for again.
void release_on_targets(const PipelineConfig& config, const Systems& systems,
                        std::span<const EntityRecord> records, Released& released, Stop stop) {
  for (const TargetConfig& target : config.targets) {
    TableTarget* tables = systems.target(target.name).tables();
    bool is_down = false;
    std::set<std::string> left;
    for (const EntityRecord& record : records) {
      if (tables == nullptr || record.target != target.name) continue;
      const std::string owner = owner_name(config, record.id);
      try {
        if (!is_down) {
          for (const std::string& thing : tables->release(owner, stop)) {
            released.removed.push_back(fmt::format("{} on {}", thing, target.name));
          }
          continue;
        }
      } catch (const Error& error) {
        log::warn(record.id, error.problem());
        is_down = error.problem().retry == Retry::with_backoff;
      }
      for (std::string& thing : tables->leftovers(owner)) left.insert(std::move(thing));
    }
    for (const std::string& thing : left) {
      released.left.push_back(fmt::format("on {}, {}", target.name, thing));
    }
  }
}

}  // namespace

std::vector<std::string> release_targets(const PipelineConfig& config, const Systems& systems,
                                         std::span<const EntityRecord> records, Stop stop) {
  Released released;
  release_on_targets(config, systems, records, released, stop);
  return released.removed;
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
    release_on_targets(config, systems, state.store().entities(), released, stop);
  }
  if (has_run || (state.has_store() && !state.store().entities().empty())) {
    removed.push_back(fmt::format("state and journal of pipeline {}", config.name));
  }
  state.remove();
  return released;
}

Released abandon_pipeline(const PipelineConfig& config, PipelineState& state, Stop stop) {
  const Systems systems(config);
  Released released;
  const ReplicationSlot* slot = systems.source().log().slot();
  if (slot != nullptr && state.store().pipeline()) {
    released.left = slot->leftovers(saved_hold(state.store()));
  }
  release_on_targets(config, systems, state.store().entities(), released, stop);
  state.remove();
  return released;
}

Released abandon_state(PipelineState& state) {
  Released released;
  if (const std::optional<PipelineRecord> record = state.store().pipeline()) {
    const std::string hold = record->log_hold.value_or("");
    released.left.push_back(fmt::format(
        "all that it made on its servers{}, since its settings cannot be loaded. To remove that, "
        "run `rowtide drop` with its file.",
        hold.empty() ? "" : ", such as the slot " + hold));
  }
  state.remove();
  return released;
}

}  // namespace rowtide
