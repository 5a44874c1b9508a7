#pragma once

#include <filesystem>
#include <functional>

#include "cli/remote.h"

namespace rowtide::cli {

// A call of `status` or `wait`.
struct Watch {
  RemoteOptions remote;
  std::function<std::filesystem::path()> state;  // Throws if there is no folder to default to.
  // Whether --hub or --state is on the command line, and not only in the environment.
  bool names_hub = false;
  bool names_state = false;
  bool json = false;
};

// Asks a hub's API if the command names a hub or has a token, and otherwise the state folder. With
// a token, the folder still answers if it is named, or if it has a pipeline that the hub lacks.
Exit watch_pipeline(const Watch& watch, const LoadContext& context, Stop stop);

}  // namespace rowtide::cli
