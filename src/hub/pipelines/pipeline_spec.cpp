#include "hub/pipelines/pipeline_spec.h"

#include "api/server/revision.h"
#include "compat/debezium/defaults.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

Json stored_order(const RestartRequest& order) {
  return {{"id", order.id},
          {"resync", order.is_resync},
          {"now", order.start == Start::now},
          {"empty", order.existing == Existing::empty}};
}

RestartRequest order_in(const Json& stored) {
  return {.id = stored.at("id"),
          .is_resync = stored.at("resync"),
          .start = stored.at("now") ? Start::now : Start::full_copy,
          .existing = stored.at("empty") ? Existing::empty : Existing::merge};
}

// The first release left out of a connector's document what were then a pipeline's defaults too.
void keep_debezium_defaults(PipelineSpec& spec) {
  Element& document = spec.definition.document;
  if (spec.connector.is_null() || tree::find(document, "targets.kafka") == nullptr ||
      tree::find(document, "targets.kafka.truncates") != nullptr) {
    return;
  }
  const Json& properties = spec.connector.at("properties");
  translation::add_debezium_defaults(document, "",
                                     properties.value("producer.override.security.protocol", ""));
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
                              {"hold", desired.hold}});
    if (desired.restart) desired_states.back()["order"] = stored_order(*desired.restart);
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
  keep_debezium_defaults(spec);
  for (const Json& stored : saved.state.at("directions")) {
    const TableName table{stored.at("schema"), stored.at("table")};
    DesiredState& desired = spec.desired_states[{table, stored.at("target")}];
    desired.hold = stored.at("hold");
    if (stored.contains("order")) desired.restart = order_in(stored.at("order"));
  }
  return spec;
}

}  // namespace rowtide::supervisor
