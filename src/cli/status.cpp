// The commands that watch a pipeline, in a state folder or through a hub's API: `status`, `wait`.

#include "cli/status.h"

#include <fmt/core.h>

#include <chrono>
#include <optional>
#include <utility>

#include "base/log.h"
#include "cli/file_in_force.h"
#include "cli/folder_view.h"
#include "cli/output.h"
#include "cli/requests.h"
#include "cli/status_text.h"
#include "config/reading.h"

namespace rowtide::cli {
namespace {

// So that `rowtide run FILE & rowtide wait FILE` works.
constexpr std::chrono::seconds time_to_start{5};

Exit status_here(const FolderView& folder, const std::string& name, bool json, Stop stop) {
  if (!folder.has(name)) throw not_in_folder(folder, name);
  Json result{{"ok", true}};
  result.update(folder.status(name, stop));
  if (json) {
    print_json(result);
    return Exit::done;
  }
  print_status(result);
  if (result.at("running") == false) {
    print_line("It is not running. What the source has committed since it stopped is not counted.");
  }
  return Exit::done;
}

// Returns once the process answers, because one that is frozen may hold the mailbox's lock.
void await_process(const FolderView& folder, const std::string& name, Stop stop) {
  const auto until = std::chrono::steady_clock::now() + time_to_start;
  while (!folder.is_running(name) && std::chrono::steady_clock::now() < until) {
    sleep_for(std::chrono::milliseconds(50), stop);
  }
  for (Json logged; folder.is_running(name);) {
    const Json problem = folder.status(name, stop).at("problem");
    if (problem.is_null()) return;
    if (std::exchange(logged, problem) != problem) log::warn(name, problem.get<Problem>());
    if (problem.at("code") != unresponsive_code) return;
  }
}

// Absent for a name, and for a file that cannot be loaded here, as when its secrets are not set.
std::optional<PipelineConfig> config_if_loadable(const FileOperand& operand,
                                                 const LoadContext& context) {
  if (is_valid_name(operand.path.string())) return std::nullopt;
  try {
    return load(operand, context).config;
  } catch (const Error& error) {
    log::warn("pipeline", {.code = "pipeline.file_unchecked",
                           .summary = "The file is not compared with the pipeline that is running.",
                           .cause = error.problem().summary,
                           .fix = "Give the pipeline's name to wait for it as it runs."});
    return std::nullopt;
  }
}

Exit wait_here(const FolderView& folder, const Watch& watch, const std::string& name,
               const LoadContext& context, Stop stop) {
  parse_tables(watch.remote.tables);
  await_process(folder, name, stop);
  StateFolder state(folder.root(), name);
  const auto runs = [&] { return folder.is_running(name); };
  const auto ask = [&](const std::string& action) {
    return ask_process(state, action, watch.remote.tables, runs, stop);
  };
  if (const auto config = config_if_loadable(watch.remote.operand(), context); config && runs()) {
    require_file_in_force(
        *config, watch.remote.tables, "wait", [&] { return ask("entities"); }, stop);
  }
  const std::optional<Json> answer = ask("wait");
  if (!answer && !folder.has(name)) throw not_in_folder(folder, name);
  if (!answer) {
    throw Error({.code = "pipeline.not_running",
                 .summary = fmt::format("The pipeline {} is not running.", name),
                 .fix = folder.is_on_hub(name)
                            ? "Start its hub with `rowtide serve`."
                            : "Start it, or catch up with `rowtide run FILE --until caught-up`."});
  }
  return report_statuses(*answer, watch.json);
}

bool hub_lacks_it(const Error& error) {
  const std::string& code = error.problem().code;
  return code == "pipeline.not_found" || code == "hub.unreachable";
}

}  // namespace

Exit watch_pipeline(const Watch& watch, const LoadContext& context, Stop stop) {
  const RemoteOptions& options = watch.remote;
  const auto on_hub = [&] { return remote(options, context, watch.json, stop); };
  if (watch.names_hub || options.pipeline.empty()) return on_hub();
  const std::string name = name_of(options.operand(), context);
  const auto here = [&](const FolderView& folder) {
    return options.action == RemoteOptions::Action::wait
               ? wait_here(folder, watch, name, context, stop)
               : status_here(folder, name, watch.json, stop);
  };
  if (!context.variable("ROWTIDE_TOKEN")) return here(FolderView(watch.state()));
  if (watch.names_state) {
    const FolderView folder(watch.state());
    return folder.has(name) ? here(folder) : on_hub();
  }
  try {
    return on_hub();
  } catch (const Error& error) {
    if (!hub_lacks_it(error)) throw;
    const FolderView folder(watch.state());
    if (!folder.has(name)) throw;
    log::warn("hub", error.problem());
    return here(folder);
  }
}

}  // namespace rowtide::cli
