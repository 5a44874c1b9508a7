#include "cli/last_run.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <fstream>

#include "base/log.h"
#include "config/writing.h"
#include "hub/pipelines/tree.h"
#include "hub/storage/vault.h"

namespace rowtide::cli {
namespace {

std::filesystem::path last_run_file(const StateFolder& state) {
  return state.own_folder() / "last_run.json";
}

std::filesystem::path run_key_file(const StateFolder& state) {
  return state.own_folder() / "run.key";
}

std::string address_of(const Endpoint& endpoint) {
  std::string url = to_string(
      Endpoint{.scheme = endpoint.scheme, .hosts = endpoint.hosts, .database = endpoint.database});
  if (endpoint.database.empty()) url.pop_back();
  return url;
}

[[noreturn]] void throw_no_source(const StateFolder& state, std::string cause) {
  throw Error(
      {.code = "state.no_source",
       .summary =
           fmt::format("The state of {} does not say how to reach its source.", state.name()),
       .cause = std::move(cause),
       .fix = fmt::format("To drop it, give its file, or run: rowtide drop --name {} --from URL "
                          "--to URL",
                          state.name())});
}

}  // namespace

Json addresses_of(const PipelineConfig& config) {
  Json targets = Json::object();
  for (const TargetConfig& one : config.targets) targets[one.name] = address_of(one.endpoint);
  return {{"source", address_of(config.source.endpoint)}, {"targets", targets}};
}

void save_last_run(const StateFolder& state, const LoadedPipeline& pipeline) {
  Element systems = without_entities(pipeline.document);
  std::erase_if(systems.children,
                [](const Element& one) { return absl::EqualsIgnoreCase(one.key, "name"); });
  supervisor::tree::put(systems, "name", supervisor::tree::scalar(state.name()));
  try {
    make_private_folder(state.own_folder());
    const hub::Vault vault(run_key_file(state));
    const Json record{{"file", pipeline.file.string()},
                      {"folder", pipeline.file.empty() ? std::filesystem::current_path().string()
                                                       : pipeline.file.parent_path().string()},
                      {"addresses", addresses_of(pipeline.config)},
                      {"systems", vault.seal(to_yaml(systems), state.name())}};
    replace_file(last_run_file(state), hub::to_line(record));
  } catch (const std::exception& failure) {
    log::warn("pipeline", {.code = "state.unusable",
                           .summary = "Cannot save what `rowtide drop NAME` needs.",
                           .cause = failure.what(),
                           .fix = "Check the state folder's free space and permissions."});
    // A key that is half written would fail every later run too.
    std::error_code ignored;
    std::filesystem::remove(run_key_file(state), ignored);
  }
}

std::optional<LastRun> read_last_run(const StateFolder& state) {
  const Json record = Json::parse(std::ifstream(last_run_file(state)), nullptr, false);
  if (!record.is_object()) return std::nullopt;
  return LastRun{record.value("file", ""), record.value("folder", ""),
                 record.value("addresses", Json::object()), record.value("systems", "")};
}

PipelineConfig recall_pipeline(const StateFolder& state, const LoadContext& context) {
  const std::optional<LastRun> last = read_last_run(state);
  if (!last || !exists(run_key_file(state))) {
    throw_no_source(state, "It has not run since it was restored, or since Rowtide was upgraded.");
  }
  std::string text;
  try {
    text = hub::Vault(run_key_file(state)).open(last->sealed_systems, state.name());
  } catch (const Error&) {
    throw_no_source(state, "Its record cannot be decrypted.");
  }
  Report report("");
  Element systems = parse_document(text, report);
  systems.line = 0;  // Its lines are not those of the user's file, so no problem may name them.
  return load_pipeline(systems, context, last->folder);
}

}  // namespace rowtide::cli
