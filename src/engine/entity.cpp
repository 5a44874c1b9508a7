#include "engine/entity.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/rules/rule_keeper.h"
#include "engine/safety/target_watch.h"
#include "sdk/event_target.h"

namespace rowtide {
namespace {

TableName whole_name(TableName table, const Source& source) {
  if (table.schema.empty()) table.schema = source.traits().default_schema;
  return table;
}

// Why the tables of an entity's target cannot change together. Empty if they can.
std::string_view obstacle_to_groups(const Entity& entity) {
  if (!entity.target->traits().has_transactions) return "The target has no transactions.";
  if (!entity.source->traits().has_one_log) return "The source keeps a log for each partition.";
  return entity.conflict_winner ? "In a two-way sync, the target has writes of its own." : "";
}

void set_atomicity(Entity& entity, const TargetConfig& target) {
  const std::string_view obstacle = obstacle_to_groups(entity);
  if (obstacle.empty()) {
    entity.atomicity = target.atomicity.value_or(Atomicity::transaction);
  } else if (target.atomicity.value_or(Atomicity::table) != Atomicity::table) {
    entity.atomicity_fault =
        Problem{.code = "config.atomicity",
                .summary = fmt::format("The tables of {} cannot change together.", target.name),
                .cause = std::string(obstacle),
                .fix = "Remove `atomicity` from the target, or set it to `table`."};
  }
}

Entity make_entity(const PipelineConfig& config, const Systems& systems, EntityConfig entry) {
  Entity entity{.inheritance = {entry.rules},
                .source = &systems.source(),
                .target = &systems.target(entry.target),
                .target_watch = systems.watches().at(entry.target).get(),
                .rule_keeper = &systems.rules()};
  entity.to = entity.target->catalog().place(entry.table, entry.rules.to);
  entity.id =
      fmt::format("{} -> {}:{}", to_string(entry.table), entry.target, to_string(entity.to));
  entity.owner = owner_name(config, entity.id);
  const TargetConfig& target =
      *std::ranges::find(config.targets, entry.target, &TargetConfig::name);
  entity.target_connector = target.connector;
  entity.may_empty = target.allow_emptying;
  if (config.recursion_protection) entity.conflict_winner = config.conflict_winner;
  set_atomicity(entity, target);
  entity.config = std::move(entry);
  return entity;
}

void set_desired_state(const PipelineConfig& config, Entity& entity) {
  auto found = config.desired_states.find(entity.key());
  for (const std::string& schema : {entity.config.table.schema, std::string(any_schema)}) {
    if (found != config.desired_states.end() || entity.wildcard.empty()) break;
    found = config.desired_states.find({{.schema = schema}, entity.config.target});
  }
  if (found == config.desired_states.end()) return;
  entity.desired = found->second;
  if (const auto& restart = entity.desired.restart) {
    entity.config.start = restart->start;
    entity.config.existing = restart->existing;
  }
}

Problem clash_with(const Entity& entity, const Entity& other) {
  return {.code = "entity.same_target_table",
          .summary = fmt::format("{} and {} would both go to {} on {}.", other.stream(),
                                 entity.stream(), to_string(entity.to), entity.config.target),
          .fix = "Give one of them another `to`, or the same `to` if they should share the table."};
}

void mark_shared_tables(std::vector<Entity>& entities, std::span<const EntityRecord> records) {
  std::map<std::pair<std::string, TableName>, std::vector<Entity*>> groups;
  for (Entity& entity : entities) groups[{entity.config.target, entity.to}].push_back(&entity);

  for (auto& [table, group] : groups) {
    if (group.size() == 1) continue;
    std::ranges::stable_partition(group, [&](const Entity* entity) {
      return std::ranges::find(records, entity->id, &EntityRecord::id) != records.end();
    });
    const Entity* by_default = nullptr;  // The first that goes there under its own name.
    for (Entity* entity : group) {
      if (!entity->config.rules.to.name.empty()) continue;
      if (by_default != nullptr) entity->clash = clash_with(*entity, *by_default);
      if (by_default == nullptr) by_default = entity;
    }
    const auto sharers = std::ranges::count_if(group, [](auto* entity) { return !entity->clash; });
    for (Entity* entity : group) entity->shares_table = sharers > 1;
  }
}

}  // namespace

Systems::Systems(const PipelineConfig& config, WriteClock* clock) {
  const SourceConfig& source = config.source;
  bool feeds_events = false;
  std::vector<HiddenColumns> hidden_by_targets;
  for (const TargetConfig& target : config.targets) {
    auto& made = targets_[target.name] = target.connector->make_target(
        {.endpoint = target.endpoint,
         .pipeline = config.name,
         .clock = clock,
         .marks_writes = config.recursion_protection,
         .may_keep_foreign_keys = target.atomicity == Atomicity::strict,
         .source = source.connector,
         .source_database = source.endpoint.database});
    watches_[target.name] = std::make_unique<TargetWatch>(*made);
    if (const EventTarget* events = made->events()) {
      feeds_events = true;
      if (auto hidden = events->event_traits().hidden_columns) hidden_by_targets.push_back(hidden);
    }
  }
  source_ = source.connector->make_source({.endpoint = source.endpoint,
                                           .pipeline = config.name,
                                           .feeds_events = feeds_events,
                                           .flags_marked_writes = config.recursion_protection});
  rules_ = std::make_unique<RuleKeeper>(*source_, std::move(hidden_by_targets));
}

Systems::~Systems() = default;

std::string owner_name(const PipelineConfig& config, const std::string& entity_id) {
  return config.name + '/' + entity_id;
}

std::string wildcard_name(const EntityConfig& entry, const Source& source) {
  return fmt::format("{}.* -> {}", whole_name(entry.table, source).schema, entry.target);
}

bool covers(const EntityConfig& entry, const TableName& table, const Source& source) {
  const std::string schema = whole_name(entry.table, source).schema;
  return entry.is_wildcard() && (schema == any_schema || schema == table.schema) &&
         entry.filter.admits(table);
}

EntityKey key_of(const EntityConfig& entry, const Source& source) {
  return {whole_name(entry.table, source), entry.target};
}

std::set<TableName> scan_tables(const PipelineConfig& config, const Systems& systems,
                                std::span<const EntityRecord> records, Stop stop) {
  std::vector<TableName> tables;
  if (std::ranges::any_of(config.entities, &EntityConfig::is_wildcard)) {
    tables = systems.source().catalog().list_tables(stop);
  }
  std::set listed(tables.begin(), tables.end());
  systems.rules().use_entries(config);
  systems.rules().scan(listed, records, stop);
  return listed;
}

std::vector<Entity> resolve_entities(const PipelineConfig& config, const Systems& systems,
                                     std::span<const EntityRecord> records, Stop stop) {
  return resolve_entities(config, systems, records, scan_tables(config, systems, records, stop));
}

std::vector<Entity> resolve_entities(const PipelineConfig& config, const Systems& systems,
                                     std::span<const EntityRecord> records,
                                     const std::set<TableName>& tables) {
  const Source& source = systems.source();
  std::vector<Entity> entities;
  entities.reserve(config.entities.size() + tables.size());
  std::set<std::string> ids;
  std::set<std::pair<std::string, TableName>> named;
  for (EntityConfig entry : config.entities) {
    if (entry.is_wildcard()) continue;
    entry.table = whole_name(entry.table, source);
    named.emplace(entry.target, entry.table);
    Entity entity = make_entity(config, systems, std::move(entry));
    if (!ids.insert(entity.id).second) {
      throw Error({.code = "config.repeated_entity",
                   .summary = fmt::format("{} is listed twice.", entity.id),
                   .fix = "Keep one of the entries."});
    }
    entities.push_back(std::move(entity));
  }

  std::vector<const EntityConfig*> wildcards;
  for (const EntityConfig& entry : config.entities) {
    if (entry.is_wildcard()) wildcards.push_back(&entry);
  }
  std::ranges::stable_partition(
      wildcards, [](const auto* entry) { return entry->table.schema != any_schema; });
  for (const TableName& table : tables) {
    for (const EntityConfig* wildcard : wildcards) {
      if (!covers(*wildcard, table, source) || !named.emplace(wildcard->target, table).second) {
        continue;
      }
      EntityConfig entry = *wildcard;
      entry.table = table;
      entities.emplace_back(make_entity(config, systems, std::move(entry))).wildcard =
          wildcard_name(*wildcard, source);
    }
  }
  mark_shared_tables(entities, records);
  for (Entity& entity : entities) set_desired_state(config, entity);
  systems.rules().use_entries(config);
  systems.rules().apply_inherited_rules(entities, records);
  return entities;
}

RecordFinder::RecordFinder(std::span<const Entity> entities,
                           std::span<const EntityRecord> records) {
  std::set<std::string_view> ids;
  for (const Entity& entity : entities) ids.insert(entity.id);
  for (const EntityRecord& record : records) {
    by_id_.emplace(record.id, &record);
    if (!ids.contains(record.id)) orphans_.emplace(EntityKey{record.table, record.target}, &record);
  }
}

std::optional<EntityRecord> RecordFinder::of(const Entity& entity) const {
  if (const auto own = by_id_.find(entity.id); own != by_id_.end()) return *own->second;
  const auto orphan = orphans_.find(entity.key());
  if (orphan == orphans_.end()) return std::nullopt;
  const EntityRecord* found = orphan->second;
  return EntityRecord{.id = entity.id,
                      .target = found->target,
                      .table = found->table,
                      .resync_reason = "its target table is another",
                      .order = found->order,
                      .databases = found->databases};
}

TableSchema describe_source_table(const Entity& entity, Stop stop) {
  auto found = entity.source->catalog().describe({&entity.config.table, 1}, stop);
  if (found.empty()) throw Error(table_missing(entity.config.table));
  return std::move(found.front());
}

bool is_dropped(const Entity& entity, const Problem& problem) {
  return !entity.wildcard.empty() && problem == table_missing(entity.config.table);
}

Problem table_missing(const TableName& table) {
  return {.code = "source.table_missing",
          .summary = fmt::format("The source has no table {}.", to_string(table)),
          .fix =
              "Check the name, or remove it from the pipeline. A name with capitals or spaces "
              "goes in double quotes, as in SQL."};
}

}  // namespace rowtide
