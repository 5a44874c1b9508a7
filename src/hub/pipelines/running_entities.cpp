#include "hub/pipelines/running_entities.h"

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "hub/auth/secrets.h"

namespace rowtide::supervisor {
namespace {

// Leaves out who logs in and how, which changes nothing about the rows.
std::string place_of(const Endpoint& endpoint) {
  return to_string(Endpoint{.hosts = endpoint.hosts, .database = endpoint.database});
}

Json column_rules_of(const MappingRules& rules) {
  std::vector<Json> columns;
  for (const ColumnRule& rule : rules.columns) {
    const Json mask =
        rule.mask ? Json::array({rule.mask->method, rule.mask->text, rule.mask->length}) : Json();
    columns.push_back(
        Json::array({rule.column, rule.skip, rule.name.value_or(""), rule.type.value_or(""),
                     rule.constant.has_value(), rule.constant.value_or(""), mask, rule.if_unfit}));
  }
  std::ranges::sort(columns, {}, [](const Json& one) { return one.front().get<std::string>(); });
  return columns;
}

}  // namespace

void find_new_tables(RunningPipeline& pipeline, Stop stop) {
  try {
    pipeline.adopt_new_tables(Deadline(std::chrono::seconds(5), stop).token());
  } catch (const std::exception& failure) {
    throw_if_stopped(stop);
    log::debug("source", failure.what());
  }
}

std::string fingerprint(const PipelineConfig& config, const Entity& entity) {
  const MappingRules& rules = entity.inheritance.own_rules;
  const TargetConfig& target =
      *std::ranges::find(config.targets, entity.config.target, &TargetConfig::name);
  // A digest, since the salt of a mask is a secret.
  return hub::digest(hub::to_line(
      Json::array({entity.id, place_of(config.source.endpoint), place_of(target.endpoint),
                   rules.key, rules.where, column_rules_of(rules)})));
}

Json describe_entities(const PipelineConfig& config, std::span<const Entity* const> entities) {
  Json answer = {{"ok", true}, {"entities", Json::array()}};
  for (const Entity* entity : entities) {
    answer["entities"].push_back({{"schema", entity->config.table.schema},
                                  {"name", entity->config.table.name},
                                  {"target", entity->config.target},
                                  {"fingerprint", fingerprint(config, *entity)}});
  }
  return answer;
}

}  // namespace rowtide::supervisor
