#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/log.h"
#include "cli/allocator.h"
#include "cli/arguments.h"
#include "cli/output.h"
#include "cli/terminal.h"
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
      return run(invocation, until, arguments.metrics);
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

ConvertedConnector read_connector(const Arguments& arguments, Secrets secrets,
                                  const LoadContext& context) {
  ConvertedConnector connector =
      convert_connector_file(arguments.file, arguments.kafka, arguments.offsets, secrets, context);
  for (const Problem& warning : connector.warnings) log::warn(arguments.file.string(), warning);
  return connector;
}

PipelineConfig pipeline_of(const Arguments& arguments, const LoadContext& context) {
  if (arguments.file.empty()) return load_pipeline(arguments.flags, context);
  if (arguments.kafka.empty() && arguments.offsets.empty() && !is_connector_file(arguments.file)) {
    return load_pipeline(arguments.file, context);
  }
  return load_pipeline(read_connector(arguments, Secrets::in_place, context).document, context);
}

Exit work_on_pipeline(const Arguments& arguments, const LoadContext& context) {
  const PipelineConfig config = pipeline_of(arguments, context);
  StateFolder state(state_folder(arguments), config.name);
  const Interruption interruption(arguments.timeout);
  return interruption.guard([&] {
    return dispatch(arguments, {config, state, arguments.tables, arguments.json, interruption,
                                interruption.token()});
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
      return convert(read_connector(arguments, Secrets::as_variables, context), arguments.json);
    case Command::completion:
      return completion(arguments.shell);
    case Command::serve:
      return serve(state_folder(arguments), arguments.serve, context, arguments.json);
    case Command::remote:
      return remote(arguments.remote, context, arguments.json);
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
