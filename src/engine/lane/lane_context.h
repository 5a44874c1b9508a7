#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/memory_budget.h"
#include "base/scheduler.h"
#include "config/pipeline.h"
#include "engine/capture/capture_client.h"
#include "engine/capture/retention.h"
#include "state/journal/journal.h"
#include "state/store/store.h"

namespace rowtide {

// The threads and the memory of one target's lanes. Each target has its own, so that a stuck one
// cannot hold up the others.
struct TargetResources {
  static constexpr std::size_t threads = 8;
  static constexpr std::size_t copies = 3;

  explicit TargetResources(std::size_t memory) : budget(memory), scheduler(threads, copies) {}

  MemoryBudget budget;
  Scheduler scheduler;
};

// What is left of the pipeline's `memory` for each target, after the program, capture and caches.
inline std::size_t batch_memory_per_target(const PipelineConfig& config) {
  const std::size_t overhead = std::min(config.memory / 2, 80 * mebibyte);
  return std::max(8 * MemoryBudget::smallest_grant,
                  (config.memory - overhead) / config.targets.size());
}

// By the target's name.
inline std::map<std::string, TargetResources> resources_for(const PipelineConfig& config) {
  std::map<std::string, TargetResources> resources;
  for (const TargetConfig& target : config.targets) {
    resources.try_emplace(target.name, batch_memory_per_target(config));
  }
  return resources;
}

// The source's changes, as a lane reaches them. In a cluster these may stand for another hub's.
struct LogAccess {
  JournalReader& journal;
  Pins& retention;
  CaptureClient& capture;
};

// What a lane shares with the others of its pipeline and its target.
struct LaneContext {
  Store& store;
  MemoryBudget& budget;
  Scheduler& scheduler;
  std::filesystem::path scratch;
  std::optional<LogAccess> log;  // Absent for an offline lane.
};

}  // namespace rowtide
