#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/pipeline/metrics_tracker.h"

namespace rowtide::hub {

// How a pipeline stands. Notifications and metrics are made from these.
struct PipelineReport {
  std::string name;
  std::map<std::string, std::string> labels;
  std::optional<Problem> problem;  // The pipeline cannot start, or its source is down.
  std::vector<Problem> warnings;
  std::uint64_t journal_bytes = 0;
  std::uint64_t journal_limit = 0;
  std::optional<std::uint64_t> slot_bytes;  // The log that the source keeps for it, if known.
  std::vector<EntityStatus> entities;
};

inline PipelineReport report_of(std::string name, std::map<std::string, std::string> labels,
                                Metrics metrics) {
  PipelineReport report{.name = std::move(name),
                        .labels = std::move(labels),
                        .problem = metrics.whole.problem,
                        .journal_bytes = metrics.whole.journal_bytes,
                        .journal_limit = metrics.whole.journal_limit,
                        .slot_bytes = metrics.whole.slot_bytes};
  for (EntityMetrics& one : metrics.entities) report.entities.push_back(std::move(one.status));
  return report;
}

// Called every few seconds, from several threads. Waits for no server.
using Reports = std::function<std::vector<PipelineReport>()>;

}  // namespace rowtide::hub
