#include "hub/pipelines/namesakes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "hub/errors.h"
#include "sdk/source.h"

namespace rowtide::supervisor {
namespace {

std::string folded_name(const std::string& name) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", "_"}});
}

std::vector<std::string> own_objects_of(const PipelineConfig& config) {
  const SourceConfig& source = config.source;
  return source.connector->make_source({source.endpoint, config.name})->traits().own_objects;
}

bool share_a_host(const SourceConfig& one, const SourceConfig& other) {
  const auto is_same = [usual = one.connector->profile.usual_port](const Host& a, const Host& b) {
    return absl::EqualsIgnoreCase(a.name, b.name) &&
           a.port.value_or(usual) == b.port.value_or(usual);
  };
  const std::vector<Host>& hosts = one.endpoint.hosts;
  return std::ranges::find_first_of(hosts, other.endpoint.hosts, is_same) != hosts.end();
}

// Nothing for a pipeline that does not load, which runs nowhere.
std::optional<Loaded> connections_of(const PipelineSpec& spec, const LoadPolicy& policy) {
  try {
    return policy.load(with_secrets(spec.definition, policy.own.connectors), read_connections);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void require_distinct_names(const std::string& name, const std::string& other) {
  if (name == other || folded_name(name) != folded_name(other)) return;
  throw hub::Conflict(
      {.code = "pipeline.exists",
       .summary = fmt::format("The name {} is too like that of the pipeline {}.", name, other),
       .cause = "What Rowtide makes for a pipeline is named without regard to letter case, and "
                "with _ for -, so the two would share it.",
       .fix = "Choose another name."});
}

void require_own_objects(const PipelineConfig* before, const PipelineConfig& after,
                         std::span<const PipelineSpec> all, const LoadPolicy& policy) {
  std::vector<std::string> ours = own_objects_of(after);
  if (before != nullptr && share_a_host(before->source, after.source)) {
    for (const std::string& kept : own_objects_of(*before)) std::erase(ours, kept);
  }
  if (ours.empty()) return;
  for (const PipelineSpec& spec : all) {
    if (spec.name == after.name) continue;
    const std::optional<Loaded> other = connections_of(spec, policy);
    if (!other || !share_a_host(after.source, other->config.source)) continue;
    const auto shared = std::ranges::find_first_of(ours, own_objects_of(other->config));
    if (shared == ours.end()) continue;
    throw hub::Conflict({.code = "pipeline.shares_source_object",
                         .summary = fmt::format("The pipeline {} uses {}.", spec.name, *shared),
                         .cause = "Two pipelines that shared it would each miss changes.",
                         .fix = "If the source's `slot` names it, change that. If not, give this "
                                "pipeline another name."});
  }
}

}  // namespace rowtide::supervisor
