#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/status.h"

namespace rowtide::hub {

// How a pipeline stands. Notifications and metrics are made from these.
struct PipelineReport {
  std::string name;
  std::map<std::string, std::string> labels;
  std::optional<Problem> problem;  // Of the whole: it cannot start, or its source is down.
  std::vector<Problem> warnings;
  std::uint64_t journal_bytes = 0;
  std::uint64_t journal_limit = 0;
  std::optional<std::uint64_t> slot_bytes;  // The log that the source keeps for it, if known.
  std::vector<EntityStatus> entities;
};

// Called every few seconds, from several threads. Waits for no server.
using Reports = std::function<std::vector<PipelineReport>()>;

}  // namespace rowtide::hub
