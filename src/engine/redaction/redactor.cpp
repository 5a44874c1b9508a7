#include "engine/redaction/redactor.h"

#include <algorithm>
#include <utility>

#include "engine/redaction/concealments.h"

namespace rowtide {
namespace {

bool is_same_version(const TableSchema& one, const TableSchema& other) {
  return one.revision.identity == other.revision.identity && one.columns == other.columns &&
         one.key == other.key;
}

}  // namespace

std::vector<const EntryReader*> Redactor::Table::readers() const {
  std::vector<const EntryReader*> chosen;
  for (const auto& [id, reader] : entities) {
    if (idle.size() == entities.size() || !idle.contains(id)) chosen.push_back(&reader);
  }
  return chosen;
}

void Redactor::Table::add_saved(const TableSchema& saved) {
  const auto is_same = [&](const TableSchema& known) { return is_same_version(known, saved); };
  if (std::ranges::any_of(versions, is_same)) return;
  versions.insert(versions.end() - (is_described ? 1 : 0), saved);
}

bool Redactor::Table::add_described(const TableSchema& described) {
  if (is_described && is_same_version(versions.back(), described)) return false;
  std::erase_if(versions,
                [&](const TableSchema& known) { return is_same_version(known, described); });
  versions.push_back(described);
  is_described = true;
  return true;
}

void Redactor::set_entity(const Entity& entity, const std::optional<SavedSchema>& shape,
                          bool reads_entries) {
  const std::lock_guard lock(mutex_);
  Table& table = tables_[entity.config.table];
  const bool conceals = may_conceal(entity);
  const auto known = table.entities.find(entity.id);
  if (conceals &&
      (known == table.entities.end() || known->second.entity.config.rules != entity.config.rules)) {
    newly_hidden_.insert(entity.config.table);
  }
  table.entities[entity.id] = {entity, conceals ? shape : std::nullopt};
  if (conceals && shape) table.add_saved(shape->source);
  if (reads_entries) {
    table.idle.erase(entity.id);
  } else {
    table.idle.insert(entity.id);
  }
  table.may_hide = std::ranges::all_of(
      table.readers(), [](const EntryReader* reader) { return may_conceal(reader->entity); });
  ++generation_;
}

void Redactor::observe(const std::map<TableName, TableSchema>& catalog) {
  std::unique_lock lock(mutex_);
  if (std::ranges::none_of(tables_, [](const auto& named) { return named.second.may_hide; }))
    return;
  lock.unlock();
  const std::vector<EntityRecord> records = store_.entities();
  lock.lock();
  bool is_news = false;
  for (const auto& [name, described] : catalog) {
    const auto table = tables_.find(name);
    if (table == tables_.end() || !table->second.may_hide) continue;
    is_news |= table->second.add_described(described);
  }
  for (const EntityRecord& record : records) {
    const auto table = tables_.find(record.table);
    if (table == tables_.end() || !table->second.may_hide || !record.shape) continue;
    const auto reader = table->second.entities.find(record.id);
    if (reader == table->second.entities.end()) continue;
    std::optional<SavedSchema>& shape = reader->second.shape;
    if (shape && is_same_version(shape->source, record.shape->source) &&
        shape->former_names == record.shape->former_names) {
      continue;
    }
    shape = record.shape;
    table->second.add_saved(shape->source);
    is_news = true;
  }
  if (is_news) ++generation_;
}

std::optional<RedactionPlan> Redactor::plan(const TableName& name, const Layout& layout,
                                            Stop stop) {
  std::unique_lock lock(mutex_);
  const auto found = tables_.find(name);
  if (found == tables_.end() || !found->second.may_hide) return std::nullopt;
  Table& table = found->second;
  const auto lacks_shape = [](const EntryReader* reader) { return !reader->shape; };
  if (!table.is_described || !is_layout_of(layout, table.versions.back()) ||
      std::ranges::any_of(table.readers(), lacks_shape)) {
    lock.unlock();
    std::map<TableName, TableSchema> catalog;
    for (TableSchema& now : source_.describe({&name, 1}, stop)) catalog[name] = std::move(now);
    observe(catalog);
    lock.lock();
  }
  if (table.is_described && table.versions.back().holds_documents) {
    return plan_document_redaction(layout, table.readers());
  }
  // A saved shape does not say what kind of table it is of. If the table is gone, so that the
  // catalog cannot either, the places of its columns count for nothing.
  const bool tracks_renames = table.is_described && table.versions.back().tracks_renames;
  for (TableSchema& version : table.versions) version.tracks_renames = tracks_renames;
  return plan_redaction(layout, table.versions, table.readers());
}

std::set<TableName> Redactor::take_newly_hidden() {
  const std::lock_guard lock(mutex_);
  return std::exchange(newly_hidden_, {});
}

}  // namespace rowtide
