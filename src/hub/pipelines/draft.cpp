#include "hub/pipelines/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "hub/errors.h"

namespace rowtide::supervisor {
namespace {

bool picks(const Selector& selector, const EntityKey& key) {
  const auto fits = [](const std::string& wanted, const std::string& part) {
    return wanted.empty() || wanted == part;
  };
  return fits(selector.table.name, key.table.name) && fits(selector.target, key.target) &&
         (selector.table.schema == any_schema || fits(selector.table.schema, key.table.schema));
}

hub::NotFound picks_nothing(const Selector& selector) {
  return hub::NotFound({.code = "config.unknown_table",
                        .summary = fmt::format("The pipeline has no table {}.", label(selector)),
                        .fix = "Name a source table that the pipeline's status lists."});
}

}  // namespace

std::string label(const Selector& selector) {
  const TableName& table = selector.table;
  const std::string schema = table.schema.empty() ? "*" : table.schema;
  return (table.name.empty() ? schema + ".*" : to_string(table)) +
         (selector.target.empty() ? "" : " -> " + selector.target);
}

Draft::Draft(PipelineSpec spec, LoadPolicy policy, std::vector<EntityRecord> records,
             std::set<TableName> tables)
    : spec_(std::move(spec)),
      policy_(std::move(policy)),
      records_(std::move(records)),
      tables_(std::move(tables)) {
  load();
}

void Draft::load() {
  auto loaded = std::make_shared<Loaded>(
      policy_.load(with_secrets(spec_.definition, policy_.own.connectors)));
  systems_ = std::make_unique<Systems>(loaded->config);
  loaded_ = std::move(loaded);
  wildcards_.clear();
  for (const EntityConfig& entry : config().entities) {
    if (entry.is_wildcard()) wildcards_.push_back(&entry);
  }
  std::ranges::stable_partition(
      wildcards_, [](const EntityConfig* entry) { return entry->table.schema != any_schema; });
  settle_desired_states();
  resolve();
}

std::optional<EntityKey> Draft::wildcard_over(const EntityKey& key) const {
  for (const EntityConfig* entry : wildcards_) {
    if (entry->target == key.target && covers(*entry, key.table, systems_->source())) {
      return key_of(*entry, systems_->source());
    }
  }
  return std::nullopt;
}

// Gives each entry a desired state, and drops the states that no entry or wildcard covers.
void Draft::settle_desired_states() {
  const std::map<EntityKey, DesiredState> before = std::exchange(spec_.desired_states, {});
  for (const EntityConfig& entry : config().entities) {
    const EntityKey key = key_of(entry, systems_->source());
    auto found = before.find(key);
    // A table that leaves a wildcard for an entry of its own keeps the wildcard's state.
    for (const std::string& schema : {key.table.schema, std::string(any_schema)}) {
      if (found != before.end() || !tables_.contains(key.table)) break;
      found = before.find({{.schema = schema}, key.target});
    }
    spec_.desired_states[key] =
        found != before.end() ? found->second : DesiredState{.hold = Hold::added};
  }
  for (const auto& [key, desired] : before) {
    if (!key.table.name.empty() && wildcard_over(key)) spec_.desired_states.emplace(key, desired);
  }
}

void Draft::resolve() {
  loaded_->config.desired_states = spec_.desired_states;
  entities_ = resolve_entities(config(), *systems_, records_, tables_);
  finder_ = RecordFinder(entities_, records_);
}

std::optional<EntityRecord> Draft::record_of(const Entity& entity) const {
  return finder_.of(entity);
}

Chosen Draft::choose(const Selectors& selectors) const {
  const Selectors all{{}};
  Chosen chosen;
  std::vector<EntityKey> keys;
  std::map<EntityKey, std::size_t> members;
  for (const Entity& entity : entities_) {
    keys.push_back(entity.key());
    if (!entity.wildcard.empty()) ++members[*wildcard_over(keys.back())];
  }
  for (const auto& [key, desired] : spec_.desired_states) {
    if (key.table.name.empty() && !members.contains(key)) keys.push_back(key);
  }
  for (const Selector& selector : selectors.empty() ? all : selectors) {
    bool is_of_use = selectors.empty();
    for (const EntityKey& key : keys) {
      if (!picks(selector, key)) continue;
      (key.table.name.empty() ? chosen.wildcards : chosen.entities).insert(key);
      is_of_use = true;
    }
    if (!is_of_use) throw picks_nothing(selector);
  }
  for (const Entity& entity : entities_) {
    if (entity.wildcard.empty() || !chosen.entities.contains(entity.key())) continue;
    const EntityKey wildcard = *wildcard_over(entity.key());
    if (--members[wildcard] == 0) chosen.wildcards.insert(wildcard);
  }
  return chosen;
}

std::vector<Entity> Draft::entities_in(const std::set<EntityKey>& keys) const {
  std::vector<Entity> found;
  std::ranges::copy_if(entities_, std::back_inserter(found),
                       [&](const Entity& entity) { return keys.contains(entity.key()); });
  return found;
}

void Draft::edit_entries(const std::function<void(Entries&)>& edit, Variables given) {
  Submission submission{spec_.definition.document, std::move(given)};
  Entries entries(submission.document, *this);
  edit(entries);
  redefine(std::move(submission));
}

void Draft::redefine(Submission submission) {
  spec_.definition = define(std::move(submission), spec_.definition, policy_);
  load();
}

void Draft::set_desired_states(const std::map<EntityKey, DesiredState>& desired_states) {
  for (const auto& [key, desired] : desired_states) spec_.desired_states[key] = desired;
  resolve();
}

void Draft::look_for_tables(Stop stop) {
  if (wildcards_.empty()) return;
  const std::vector<TableName> listed = systems_->source().catalog().list_tables(stop);
  tables_ = {listed.begin(), listed.end()};
  resolve();
}

}  // namespace rowtide::supervisor
