#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/stop.h"
#include "sdk/connector.h"

namespace rowtide::cluster {

// Copies a stopped hub's users, settings, pipelines, checkpoints and journals into a store that no
// hub has used, and marks the state folder as moved. If it fails before the last step,
// the folder stays usable and it can be run again. Returns the pipelines' names.
// Throws Error.
std::vector<std::string> migrate(const std::filesystem::path& state,
                                 const std::filesystem::path& key_file, const Endpoint& store,
                                 const Endpoint& brokers, Stop stop);

}  // namespace rowtide::cluster
