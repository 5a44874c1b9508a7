#include "supervisor/recipe.h"

#include "config/debezium/defaults.h"
#include "hub/revision.h"
#include "supervisor/tree.h"

namespace rowtide::supervisor {
namespace {

Json stored_order(const Direction::Order& order) {
  return {{"id", order.id},
          {"resync", order.is_resync},
          {"now", order.start == Start::now},
          {"empty", order.existing == Existing::empty}};
}

Direction::Order order_in(const Json& stored) {
  return {.id = stored.at("id"),
          .is_resync = stored.at("resync"),
          .start = stored.at("now") ? Start::now : Start::full_copy,
          .existing = stored.at("empty") ? Existing::empty : Existing::merge};
}

// The first release left out of a connector's document what were then a pipeline's defaults too.
void keep_debezium_defaults(Recipe& recipe) {
  Element& document = recipe.definition.document;
  if (recipe.connector.is_null() || tree::find(document, "targets.kafka") == nullptr ||
      tree::find(document, "targets.kafka.truncates") != nullptr) {
    return;
  }
  const Json& properties = recipe.connector.at("properties");
  translation::add_debezium_defaults(document, "",
                                     properties.value("producer.override.security.protocol", ""));
}

}  // namespace

void require_revision(const Recipe& recipe, std::optional<std::uint64_t> read) {
  if (read && *read != recipe.revision) throw hub::changed_meanwhile("pipeline", recipe.name);
}

hub::SavedPipeline to_saved(const Recipe& recipe) {
  Json directions = Json::array();
  for (const auto& [key, direction] : recipe.directions) {
    directions.push_back({{"schema", key.table.schema},
                          {"table", key.table.name},
                          {"target", key.target},
                          {"hold", direction.hold}});
    if (direction.order) directions.back()["order"] = stored_order(*direction.order);
  }
  const Json definition = {{"document", tree::to_json(recipe.definition.document)},
                           {"secrets", recipe.definition.secrets},
                           {"connector", recipe.connector}};
  return {recipe.name,
          hub::to_line(definition),
          {{"revision", recipe.revision}, {"directions", directions}}};
}

Recipe recipe_of(const hub::SavedPipeline& saved) {
  const Json definition = Json::parse(saved.definition);
  Recipe recipe{.name = saved.name,
                .revision = saved.state.at("revision"),
                .definition = {tree::from_json(definition.at("document")),
                               definition.at("secrets").get<Variables>()}};
  recipe.connector = definition.at("connector");
  keep_debezium_defaults(recipe);
  for (const Json& stored : saved.state.at("directions")) {
    const TableName table{stored.at("schema"), stored.at("table")};
    Direction& direction = recipe.directions[{table, stored.at("target")}];
    direction.hold = stored.at("hold");
    if (stored.contains("order")) direction.order = order_in(stored.at("order"));
  }
  return recipe;
}

}  // namespace rowtide::supervisor
