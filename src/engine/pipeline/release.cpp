#include "engine/pipeline/release.h"

#include <fmt/core.h>

#include "base/log.h"

namespace rowtide {

std::vector<std::string> release_targets(const PipelineConfig& config, const Systems& systems,
                                         std::span<const EntityRecord> records, Stop stop) {
  std::vector<std::string> removed;
  for (const TargetConfig& target : config.targets) {
    for (const EntityRecord& record : records) {
      if (record.target != target.name) continue;
      try {
        for (const std::string& thing :
             systems.target(target.name).release(owner_name(config, record.id), stop)) {
          removed.push_back(fmt::format("{} on {}", thing, target.name));
        }
      } catch (const Error& error) {
        log::warn(record.id, error.problem());
      }
    }
  }
  return removed;
}

}  // namespace rowtide
