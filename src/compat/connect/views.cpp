#include "compat/connect/views.h"

#include <algorithm>
#include <map>

namespace rowtide::api::connect {
namespace {

// A pipeline can also be started and paused by the hub's own routes, so the state that shows may
// differ from the registration's.
Wanted state_of(const supervisor::ManagedPipeline& pipeline) {
  const auto spec = pipeline.stored.spec();
  const auto any_has = [&](Hold hold) {
    return std::ranges::any_of(spec->desired_states,
                               [&](const auto& entry) { return entry.second.hold == hold; });
  };
  if (any_has(Hold::none)) return Wanted::running;
  const Wanted wanted = Registration::of(pipeline).wanted;
  return wanted == Wanted::running && any_has(Hold::paused) ? Wanted::paused : wanted;
}

std::optional<Problem> worst_problem(const Metrics& metrics) {
  if (metrics.whole.problem) return metrics.whole.problem;
  for (const EntityMetrics& one : metrics.entities) {
    if (one.status.problem && one.status.reason != Hold::dropped) return *one.status.problem;
  }
  return std::nullopt;
}

}  // namespace

Json info_view(const supervisor::ManagedPipeline& pipeline) {
  const Registration registration = Registration::of(pipeline);
  Json tasks = Json::array();
  if (state_of(pipeline) != Wanted::stopped)
    tasks.push_back({{"connector", registration.name}, {"task", 0}});
  return {{"name", registration.name},
          {"config", shown_properties(registration.properties)},
          {"tasks", tasks},
          {"type", "source"}};
}

Json status_view(supervisor::ManagedPipeline& pipeline, std::string_view worker) {
  const Wanted state = state_of(pipeline);
  const std::string_view name = state_names.at(static_cast<std::size_t>(state));
  Json task = {{"id", 0}, {"state", name}, {"worker_id", worker}};
  if (const auto problem = worst_problem(pipeline.view.metrics());
      problem && state == Wanted::running) {
    task["state"] = "FAILED";
    task["trace"] = to_string(*problem);
  }
  return {{"name", Registration::of(pipeline).name},
          {"connector", {{"state", name}, {"worker_id", worker}}},
          {"tasks", state == Wanted::stopped ? Json::array() : Json::array({task})},
          {"type", "source"}};
}

// Shows the position that Kafka is known to have. The journal's position is further on, so a reader
// that took over there would skip changes.
Json offsets_view(supervisor::ManagedPipeline& pipeline) {
  Registration registration = Registration::of(pipeline);
  if (!registration.offsets.empty() && !pipeline.stored.state().store().pipeline()) {
    return Json::parse(registration.offsets);
  }
  Json offsets = Json::array();
  if (const std::optional<Position> delivered = pipeline.view.metrics().delivered) {
    Json offset = Json::object();
    const supervisor::Loaded loaded = pipeline.stored.connections();
    const SourceConfig& source = loaded.config.source;
    if (source.connector->offset_at != nullptr) {
      for (const auto& [name, value] : source.connector->offset_at(source.endpoint, *delivered)) {
        offset[name] = Json::parse(value);
      }
    }
    const Json partition = {{"server", registration.properties["topic.prefix"]}};
    if (!offset.empty()) offsets.push_back({{"partition", partition}, {"offset", offset}});
  }
  return {{"offsets", offsets}};
}

Json validation_view(const std::string& connector_class, const ConnectorProperties& properties,
                     const std::vector<PropertyProblem>& problems) {
  std::map<std::string, std::vector<std::string>> errors;
  for (const std::string& name : known_properties(connector_class)) errors[name];
  for (const auto& [name, value] : properties) errors[without_salt(name)];
  for (const auto& [name, problem] : problems) {
    errors[name.empty() ? "connector.class" : without_salt(name)].push_back(to_string(problem));
  }
  const Json values = shown_properties(properties);
  Json configs = Json::array();
  for (const auto& [name, messages] : errors) {
    const Json definition = {{"name", name},
                             {"type", is_secret_property(name) ? "PASSWORD" : "STRING"}};
    const Json value = {{"name", name},
                        {"value", values.value(name, Json())},
                        {"recommended_values", Json::array()},
                        {"errors", messages},
                        {"visible", true}};
    configs.push_back({{"definition", definition}, {"value", value}});
  }
  return {{"name", connector_class},
          {"error_count", problems.size()},
          {"groups", Json::array()},
          {"configs", configs}};
}

}  // namespace rowtide::api::connect
