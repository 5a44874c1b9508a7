#include "engine/rules/rule_keeper.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "engine/rules/inherited_rules.h"
#include "engine/rules/rule_index.h"
#include "sdk/source.h"

namespace rowtide {
namespace {

using OutlineDetail = TableOutline::Detail;

// Bounds the memory of a source that makes and drops restricted tables all day.
constexpr std::size_t most_gone_tables = 5000;

bool is_only_excluded(const KnownTable& table) {
  return std::ranges::all_of(table.restrictions, [](const Restriction& one) {
    return one.kind == Restriction::Kind::exclusion;
  });
}

// Differs when the table, a parent or a part has been replaced or renamed.
std::string family_of(std::span<const TableOutline> outlines) {
  std::string family;
  for (const TableOutline& table : outlines) {
    family += fmt::format("{} {};", table.identity, to_string(table.name));
  }
  return family;
}

// The restricted tables of `known` that are missing from `outlines`, marked as gone.
std::vector<KnownTable> gone_tables(std::vector<KnownTable> known,
                                    std::span<const TableOutline> outlines) {
  std::set<std::string> identities;
  std::set<std::pair<std::string, TableName>> named;
  for (const TableOutline& table : outlines) {
    if (table.tracks_renames) identities.insert(table.identity);
    named.emplace(table.identity, table.name);
  }
  std::erase_if(known, [&](const KnownTable& table) {
    return table.restrictions.empty() || identities.contains(table.identity) ||
           named.contains({table.identity, table.name});
  });
  std::ranges::stable_partition(known, std::not_fn(is_only_excluded));
  known.resize(std::min(known.size(), most_gone_tables));
  for (KnownTable& table : known) table.is_gone = true;
  return known;
}

}  // namespace

void RuleKeeper::keep_in(Store& store) {
  const Lock lock(mutex_);
  load(store);
  store_ = &store;
}

void RuleKeeper::recall(Store& store) {
  const Lock lock(mutex_);
  if (store_ == nullptr) load(store);
}

void RuleKeeper::load(Store& store) {
  store_ = nullptr;
  remember(store.known_tables());
  outlines_.clear();
}

void RuleKeeper::remember(std::vector<KnownTable> known) {
  if (known == known_) return;
  if (store_ != nullptr) store_->save_known_tables(known);
  known_ = std::move(known);
  restricted_.clear();
  for (const KnownTable& table : known_) {
    if (!table.is_gone && !table.restrictions.empty()) restricted_.insert(table.name);
  }
}

bool RuleKeeper::use_entries(const PipelineConfig& config) {
  std::vector<EntityConfig> entries;
  for (const EntityConfig& entry : config.entities) {
    entries.push_back({.table = key_of(entry, source_).table,
                       .filter = entry.filter,
                       .target = entry.target,
                       .rules = {.columns = entry.rules.columns, .where = entry.rules.where}});
  }
  const Lock lock(mutex_);
  if (entries == entries_) return false;
  rules_ = RuleIndex(entries, hidden_by_targets_);
  if (!outlines_.empty()) update(known_);
  entries_ = std::move(entries);
  return true;
}

std::optional<TableName> RuleKeeper::target_table_of(const TableName& table,
                                                     const std::string& target) const {
  const Lock lock(mutex_);
  const EntityConfig* entry = rules_.entry_for(table, target);
  return entry == nullptr ? std::nullopt : std::optional(entry->rules.to);
}

std::set<TableName> RuleKeeper::scan(const std::set<TableName>& listed,
                                     std::span<const EntityRecord> records, Stop stop) {
  Lock lock(mutex_);
  if (is_idle()) return {};
  std::vector<TableName> taken = rules_.named_tables();
  std::vector<TableName> excluded;
  for (const KnownTable& table : known_) {
    if (!table.is_gone && !is_only_excluded(table)) taken.push_back(table.name);
  }
  for (const TableName& table : listed) {
    if (rules_.takes(table)) {
      taken.push_back(table);
    } else if (rules_.excludes(table)) {
      excluded.push_back(table);
    }
  }
  lock.unlock();

  std::ranges::sort(taken);
  taken.erase(std::unique(taken.begin(), taken.end()), taken.end());
  std::vector<TableOutline> outlines =
      source_.catalog().outline(taken, OutlineDetail::columns, stop);
  if (!excluded.empty()) {
    std::set<TableName> found;
    for (const TableOutline& table : outlines) found.insert(table.name);
    for (TableOutline& table :
         source_.catalog().outline(excluded, OutlineDetail::relatives, stop)) {
      if (!found.contains(table.name)) outlines.push_back(std::move(table));
    }
  }

  lock.lock();
  // A hub's job on entities that are on hold has its own RuleKeeper, which saves to the same store.
  std::vector<KnownTable> saved = store_ == nullptr ? known_ : store_->known_tables();
  if (outlines == outlines_ && records.empty() && saved == known_) return {};
  std::vector<KnownTable> known = known_;
  if (saved != known_) {
    for (const KnownTable& table : saved) merge_known(known, table);
    known_ = std::move(saved);
  }
  earlier_identities_.clear();
  for (const TableOutline& table : outlines_) earlier_identities_.insert(table.identity);
  for (const EntityRecord& record : records) {
    if (!record.shape) continue;
    earlier_identities_.insert(record.shape->source.revision.identity);
    merge_known(known, known_from(record.table, *record.shape, rules_));
  }
  outlines_ = std::move(outlines);
  try {
    follow_copied_collections(known);
    return update(std::move(known));
  } catch (...) {
    outlines_.clear();  // So that the next scan tries to save again.
    throw;
  }
}

// A collection that is renamed into another database is copied there, and gets a new identity. So a
// collection that appears just as another vanishes takes over its hidden fields.
void RuleKeeper::follow_copied_collections(std::vector<KnownTable>& known) const {
  if (outlines_.empty() || !outlines_.front().holds_documents) return;
  std::set<std::string> present;
  for (const TableOutline& table : outlines_) present.insert(table.identity);
  std::vector<KnownTable> copies;
  for (const KnownTable& table : known) {
    if (table.is_gone || table.restrictions.empty() || present.contains(table.identity)) continue;
    for (const TableOutline& other : outlines_) {
      if (earlier_identities_.contains(other.identity) || other.name.schema == table.name.schema)
        continue;
      KnownTable& copy = copies.emplace_back(table);
      copy.identity = other.identity;
      copy.name = other.name;
      std::erase_if(copy.restrictions,
                    [](const Restriction& one) { return one.kind != Restriction::Kind::column; });
    }
  }
  for (KnownTable& copy : copies) merge_known(known, std::move(copy));
}

std::set<TableName> RuleKeeper::update(std::vector<KnownTable> known) {
  std::vector<KnownTable> now = follow_restrictions(known, outlines_, rules_, Lapsed::lift);

  std::set<TableName> changed;
  std::set<std::string> restricted;
  std::map<TableName, std::vector<Restriction>> surveyed;
  for (const KnownTable& table : now) {
    if (scanned_[table.name] != table.restrictions) changed.insert(table.name);
    if (table.restrictions.empty()) continue;
    restricted.insert(table.identity);
    surveyed[table.name] = table.restrictions;
  }
  // A table that shares its identity with a restricted one is kept, to be told from it later.
  std::erase_if(now, [&](const KnownTable& table) { return !restricted.contains(table.identity); });
  std::ranges::move(gone_tables(std::move(known), outlines_), std::back_inserter(now));
  remember(std::move(now));
  scanned_ = std::move(surveyed);
  return changed;
}

void RuleKeeper::apply_inherited_rules(std::span<Entity> entities,
                                       std::span<const EntityRecord> records) const {
  const Lock lock(mutex_);
  std::map<TableName, const KnownTable*> tables;
  for (const KnownTable& table : known_) {
    if (!table.is_gone && !table.restrictions.empty()) tables[table.name] = &table;
  }
  std::map<std::string_view, const EntityRecord*> by_id;
  for (const EntityRecord& record : records) by_id.emplace(record.id, &record);
  const KnownTable unrestricted;
  const Shared<SavedSchema> none;
  for (Entity& entity : entities) {
    const auto table = tables.find(entity.config.table);
    const auto record = by_id.find(entity.id);
    inherit_rules(entity, table == tables.end() ? unrestricted : *table->second, rules_,
                  record == by_id.end() ? none : record->second->shape, nullptr);
  }
}

std::optional<RuleKeeper::Inspection> RuleKeeper::inspect(const TableSchema& table, Stop stop) {
  std::vector<TableName> names{table.name};
  if (!table.tracks_renames) {
    const Lock lock(mutex_);
    for (const KnownTable& other : known_) {
      if (other.identity == table.revision.identity && other.name != table.name &&
          !other.restrictions.empty()) {
        names.push_back(other.name);
      }
    }
  }
  const std::vector<TableOutline> outlines =
      source_.catalog().outline(names, OutlineDetail::columns, stop);
  const auto own = std::ranges::find(outlines, table.name, &TableOutline::name);
  if (own == outlines.end() || own->identity != table.revision.identity ||
      (!table.holds_documents && own->columns != outline_of(table).columns)) {
    return std::nullopt;
  }
  const Lock lock(mutex_);
  std::vector<KnownTable> now = follow_restrictions(known_, outlines, rules_, Lapsed::keep);
  return Inspection{std::move(now[static_cast<std::size_t>(own - outlines.begin())]),
                    names.size() == 1 ? family_of(outlines) : family_of({&*own, 1})};
}

TableSchema RuleKeeper::settle(Entity& entity, const Shared<SavedSchema>& before, Store& store,
                               Stop stop, std::optional<TableSchema> described) {
  recall(store);  // In a cluster, the hub that leads the pipeline may have saved more since.
  for (int tries = 0; tries < 3; ++tries) {
    TableSchema table =
        described ? *std::exchange(described, std::nullopt) : describe_source_table(entity, stop);
    Lock lock(mutex_);
    std::optional<Inspection> seen = Inspection{};
    if (!is_idle()) {
      lock.unlock();
      seen = inspect(table, stop);
      if (!seen) continue;
      lock.lock();
    }
    // Save the restrictions now, because the table may be renamed before the next scan.
    if (store_ != nullptr && !seen->table.restrictions.empty() &&
        std::ranges::count(known_, seen->table) == 0) {
      std::vector<KnownTable> known = known_;
      merge_known(known, seen->table);
      remember(std::move(known));
    }
    Entity settled = entity;
    inherit_rules(settled, seen->table, rules_, before, table.holds_documents ? nullptr : &table);
    settled.inheritance.restrictions = std::move(seen->table.restrictions);
    settled.inheritance.family = std::move(seen->family);
    // Jobs may be reading the entity, so write only the fields that differ.
    if (settled.config.rules != entity.config.rules) entity.config.rules = settled.config.rules;
    if (settled.inheritance != entity.inheritance) entity.inheritance = settled.inheritance;
    return table;
  }
  throw Error(
      {.code = "source.table_changing",
       .summary = fmt::format("{} changes each time that it is described.", entity.stream()),
       .fix = "Wait until the source's migration has ended.",
       .retry = Retry::with_backoff});
}

void RuleKeeper::confirm(const Entity& entity, const TableSchema& table, Stop stop) {
  if (const Lock lock(mutex_); !rules_.restricts_other_than(table.name) &&
                               restricted_.size() == restricted_.count(table.name)) {
    return;
  }
  const std::vector<TableOutline> outlines =
      source_.catalog().outline({&table.name, 1}, OutlineDetail::relatives, stop);
  if (family_of(outlines) == entity.inheritance.family) return;
  // Most often the table has only gained a partition, which is no reason to give up a copy.
  const std::optional<Inspection> seen = inspect(table, stop);
  if (!seen || seen->table.restrictions != entity.inheritance.restrictions) throw SchemaChanged{};
}

std::vector<Entity> with_inherited_rules(std::vector<Entity> entities,
                                         std::span<const EntityRecord> records, Store& store,
                                         Stop stop) {
  if (entities.empty()) return entities;
  std::set<TableName> tables;
  for (const Entity& entity : entities) tables.insert(entity.config.table);
  RuleKeeper& keeper = *entities.front().rule_keeper;
  keeper.recall(store);
  keeper.scan(tables, records, stop);
  keeper.apply_inherited_rules(entities, records);
  return entities;
}

}  // namespace rowtide
