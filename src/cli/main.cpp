#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/log.h"
#include "cli/allocator.h"
#include "cli/arguments.h"
#include "cli/folder_view.h"
#include "cli/last_run.h"
#include "cli/output.h"
#include "cli/status.h"
#include "cli/terminal.h"
#include "config/reading.h"
#include "connectors/registry.h"

namespace rowtide::cli {
namespace {

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::filesystem::path state_folder(const Arguments& arguments) {
  if (!arguments.state.empty()) return arguments.state;
  const std::filesystem::path xdg = environment_variable("XDG_STATE_HOME").value_or("");
  if (xdg.is_absolute()) return xdg / "rowtide";
  const std::filesystem::path home = environment_variable("HOME").value_or("");
  if (home.is_absolute()) return home / ".local/state/rowtide";
  throw Error({.code = "config.no_state_folder",
               .summary = "There is no home folder to keep the pipeline's state in.",
               .fix = "Name a folder with --state or ROWTIDE_STATE."});
}

Exit dispatch(const Arguments& arguments, const Invocation& invocation) {
  const Until until = invocation.config.follows ? arguments.until : Until::copied;
  switch (arguments.command) {
    case Command::run:
      return run(invocation, until, arguments.metrics,
                 [&] { return load(arguments.operand(), invocation.context); });
    case Command::check:
      return check(invocation, until);
    case Command::plan:
      return plan(invocation, until);
    case Command::verify:
      return verify(invocation, arguments.repair);
    case Command::resync:
      return resync(invocation);
    case Command::approve:
      return approve(invocation, arguments.keep);
    case Command::quarantine:
      return quarantine(invocation, arguments.action);
    default:
      return drop(invocation);
  }
}

// Whether the operand is a pipeline's name. A file of that name comes first.
bool names_pipeline(const std::filesystem::path& operand) {
  std::error_code unknown;
  return is_valid_name(operand.string()) && !is_regular_file(operand, unknown);
}

LoadedPipeline recall_for_drop(const Arguments& arguments, const LoadContext& context) {
  const FolderView folder(state_folder(arguments));
  const std::string name = arguments.file.string();
  if (!folder.has(name)) throw not_in_folder(folder, name);
  if (folder.is_on_hub(name)) {
    throw Error({.code = "state.hubs_pipeline",
                 .summary = fmt::format("The pipeline {} is a hub's.", name),
                 .fix = fmt::format("While the hub runs, use: rowtide delete {}", name)});
  }
  return {recall_pipeline(StateFolder(folder.root(), name), context)};
}

LoadedPipeline pipeline_of(const Arguments& arguments, const LoadContext& context) {
  if (arguments.file.empty()) return load(arguments.flags, context);
  if (arguments.command == Command::drop && names_pipeline(arguments.file)) {
    return recall_for_drop(arguments, context);
  }
  if (std::error_code unknown;
      arguments.command == Command::drop && !exists(arguments.file, unknown)) {
    refuse_config("config.unreadable", fmt::format("There is no file {}.", arguments.file.string()),
                  "Check the path. Or give `drop` the name that `rowtide list` shows.");
  }
  return load(arguments.operand(), context);
}

OnHangup on_hangup(const Arguments& arguments, const PipelineConfig& config) {
  if (arguments.command != Command::run) return OnHangup::stop;
  const bool reloads =
      arguments.until == Until::stopped && config.follows && !arguments.file.empty();
  return reloads ? OnHangup::reload : OnHangup::ignore;
}

Exit work_on_pipeline(const Arguments& arguments, const LoadContext& context) {
  const LoadedPipeline pipeline = pipeline_of(arguments, context);
  const PipelineConfig& config = pipeline.config;
  StateFolder state(state_folder(arguments), config.name);
  Interruption interruption(arguments.timeout, on_hangup(arguments, config));
  return interruption.guard([&] {
    return dispatch(arguments, {pipeline, config, context, state, arguments.tables, arguments.json,
                                interruption, interruption.token()});
  });
}

Exit work_from_afar(const Arguments& arguments, const LoadContext& context) {
  const Interruption interruption(arguments.timeout);
  const std::stop_token stop = interruption.token();
  RemoteOptions options = arguments.remote;
  if (!arguments.flags.from.empty()) options.pipeline = load(arguments.flags, context).config.name;
  const auto state = [&] { return state_folder(arguments); };
  return interruption.guard([&] {
    using enum RemoteOptions::Action;
    if (arguments.command == Command::list) return list(state(), context, arguments.json, stop);
    if (options.action != status && options.action != wait) {
      return remote(options, context, arguments.json, stop);
    }
    return watch_pipeline(
        {options, state, arguments.names_hub, arguments.names_state, arguments.json}, context,
        stop);
  });
}

Exit execute(const std::vector<std::string>& words) {
  // What the scripts of `completion` call.
  if (!words.empty() && words.front() == "__complete") {
    for (const std::string& word : completions({words.begin() + 1, words.end()})) print_line(word);
    return Exit::done;
  }
  const auto parsed = parse_arguments(words);
  if (const auto* shown = std::get_if<Exit>(&parsed)) return *shown;
  const auto& arguments = std::get<Arguments>(parsed);
  terminal::start_logging(arguments.verbose);
  if (arguments.json_log) terminal::log_as_json();
  const LoadContext context{all_connectors(), environment_variable};
  switch (arguments.command) {
    case Command::connectors:
      return connectors();
    case Command::convert:
      return convert(read_connector(arguments.operand(), Secrets::as_variables, context),
                     arguments.json);
    case Command::completion:
      return completion(arguments.shell);
    case Command::serve:
      return serve(state_folder(arguments), arguments.serve, context, arguments.json);
    case Command::remote:
    case Command::list:
      return work_from_afar(arguments, context);
    case Command::setup_link:
      return setup_link(state_folder(arguments), arguments.serve.cluster, context, arguments.json);
    case Command::migrate:
      return migrate(state_folder(arguments), arguments.serve, context, arguments.json);
    case Command::backup:
      return backup(state_folder(arguments), arguments.backup, arguments.json);
    case Command::restore:
      return restore(state_folder(arguments), arguments.backup, arguments.json);
    default:
      return work_on_pipeline(arguments, context);
  }
}

}  // namespace
}  // namespace rowtide::cli

int main(int argc, char** argv) {
  using namespace rowtide;
  cli::tune_allocator();
  const std::vector<std::string> words(argv + 1, argv + argc);
  const bool json = std::ranges::count(words, "--json") > 0;
  try {
    return static_cast<int>(cli::execute(words));
  } catch (const Error& error) {
    return static_cast<int>(cli::report_failure(error.problems(), json));
  } catch (const std::exception& failure) {
    return static_cast<int>(cli::report_failure(std::array{problem_of(failure)}, json));
  }
}
