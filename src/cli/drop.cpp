#include "cli/commands.h"
#include "cli/output.h"
#include "engine/pipeline/operations.h"

namespace rowtide::cli {

Exit drop(const Invocation& invocation) {
  const auto [removed, left] = drop_pipeline(invocation.config, invocation.state, invocation.stop);
  if (invocation.json) {
    print_json({{"ok", true}, {"removed", removed}, {"left", left}});
    return Exit::done;
  }
  for (const std::string& line : removed) print_line("Removed: " + line);
  if (removed.empty()) print_line("There was nothing to remove.");
  for (const std::string& line : left) print_line("Left alone: " + line);
  return Exit::done;
}

}  // namespace rowtide::cli
