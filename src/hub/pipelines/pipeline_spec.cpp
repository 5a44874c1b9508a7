#include "hub/pipelines/pipeline_spec.h"

#include <algorithm>
#include "hub/errors.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

Json stored_restart(const RestartRequest& restart) {
  return {{"id", restart.id},
          {"resync", restart.is_resync},
          {"now", restart.start == Start::now},
          {"empty", restart.existing == Existing::empty}};
}

RestartRequest restart_in(const Json& stored) {
  return {.id = stored.at("id"),
          .is_resync = stored.at("resync"),
          .start = stored.at("now") ? Start::now : Start::full_copy,
          .existing = stored.at("empty") ? Existing::empty : Existing::merge};
}

}  // namespace

void require_revision(const PipelineSpec& spec, std::optional<std::uint64_t> read) {
  if (read && *read != spec.revision) throw hub::changed_meanwhile("pipeline", spec.name);
}

hub::SavedPipeline to_saved(const PipelineSpec& spec) {
  Json desired_states = Json::array();
  for (const auto& [key, desired] : spec.desired_states) {
    desired_states.push_back({{"schema", key.table.schema},
                              {"table", key.table.name},
                              {"target", key.target},
                              {"hold", to_string(desired.hold)}});
    if (desired.restart) desired_states.back()["order"] = stored_restart(*desired.restart);
  }
  const Json definition = {{"document", tree::to_json(spec.definition.document)},
                           {"secrets", spec.definition.secrets},
                           {"connector", spec.connector}};
  return {spec.name,
          hub::to_line(definition),
          {{"revision", spec.revision}, {"directions", desired_states}}};
}

PipelineSpec spec_of(const hub::SavedPipeline& saved) {
  const Json definition = Json::parse(saved.definition);
  PipelineSpec spec{.name = saved.name,
                    .revision = saved.state.at("revision"),
                    .definition = {tree::from_json(definition.at("document")),
                                   definition.at("secrets").get<Variables>()}};
  spec.connector = definition.at("connector");
  spec.desired_states = desired_states_in(saved.state);
  return spec;
}

std::map<EntityKey, DesiredState> desired_states_in(const Json& state) {
  std::map<EntityKey, DesiredState> desired_states;
  for (const Json& stored : state.at("directions")) {
    const TableName table{stored.at("schema"), stored.at("table")};
    DesiredState& desired = desired_states[{table, stored.at("target")}];
    const auto* hold = std::ranges::find(hold_names, stored.at("hold").get<std::string>());
    desired.hold = static_cast<Hold>(hold - hold_names.begin());
    if (stored.contains("order")) desired.restart = restart_in(stored.at("order"));
  }
  return desired_states;
}

}  // namespace rowtide::supervisor
