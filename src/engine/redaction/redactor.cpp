#include "engine/redaction/redactor.h"

#include <algorithm>
#include <utility>

#include "engine/redaction/concealments.h"
#include "model/type_mismatch.h"

namespace rowtide {
namespace {

bool is_same_version(const TableSchema& one, const TableSchema& other) {
  return one.revision.identity == other.revision.identity && one.columns == other.columns &&
         one.key == other.key;
}

}  // namespace

std::vector<const EntryReader*> Redactor::TableReaders::readers() const {
  std::vector<const EntryReader*> chosen;
  for (const auto& [id, reader] : entities) {
    if (idle.size() == entities.size() || !idle.contains(id)) chosen.push_back(reader.get());
  }
  return chosen;
}

void Redactor::TableReaders::add_saved(const TableSchema& saved) {
  const auto is_same = [&](const TableSchema& known) { return is_same_version(known, saved); };
  if (std::ranges::any_of(versions, is_same)) return;
  versions.insert(versions.end() - (is_described ? 1 : 0), saved);
}

bool Redactor::TableReaders::add_described(const TableSchema& described) {
  if (is_described && is_same_version(versions.back(), described)) return false;
  std::erase_if(versions,
                [&](const TableSchema& known) { return is_same_version(known, described); });
  versions.push_back(described);
  is_described = true;
  return true;
}

void Redactor::set_entity(const Entity& entity, const Shared<SavedSchema>& saved,
                          bool reads_entries) {
  const Lock lock(mutex_);
  TableReaders& table = tables_[entity.config.table];
  const bool conceals = may_conceal(entity);
  std::unique_ptr<EntryReader>& reader = table.entities[entity.id];
  if (conceals && (!reader || reader->entity.config.rules != entity.config.rules)) {
    newly_hidden_.insert(entity.config.table);
  }
  reader = conceals ? std::make_unique<EntryReader>(entity, saved) : nullptr;
  if (conceals && saved) table.add_saved(saved->source);
  if (reads_entries) {
    table.idle.erase(entity.id);
  } else {
    table.idle.insert(entity.id);
  }
  table.may_hide = std::ranges::count(table.readers(), nullptr) == 0;
  ++generation_;
}

bool Redactor::may_hide(const TableName& table) {
  const Lock lock(mutex_);
  const auto found = tables_.find(table);
  return found != tables_.end() && found->second.may_hide;
}

void Redactor::observe(const std::map<TableName, TableSchema>& catalog) {
  Lock lock(mutex_);
  std::set<std::string, std::less<>> ids;
  for (const auto& [name, table] : tables_) {
    if (!table.may_hide) continue;
    for (const auto& [id, reader] : table.entities) ids.insert(id);
  }
  if (ids.empty()) return;
  lock.unlock();
  const std::vector<EntityRecord> records =
      store_.entities_where([&](std::string_view id) { return ids.contains(id); });
  lock.lock();
  bool has_changed = false;
  for (const auto& [name, described] : catalog) {
    const auto table = tables_.find(name);
    if (table == tables_.end() || !table->second.may_hide) continue;
    has_changed |= table->second.add_described(described);
  }
  for (const EntityRecord& record : records) {
    const auto table = tables_.find(record.table);
    if (table == tables_.end() || !table->second.may_hide || !record.shape) continue;
    const auto reader = table->second.entities.find(record.id);
    if (reader == table->second.entities.end() || !reader->second) continue;
    Shared<SavedSchema>& saved = reader->second->saved;
    if (saved && is_same_version(saved->source, record.shape->source) &&
        saved->former_names == record.shape->former_names) {
      continue;
    }
    saved = record.shape;
    table->second.add_saved(saved->source);
    has_changed = true;
  }
  if (has_changed) ++generation_;
}

std::optional<RedactionPlan> Redactor::plan(const TableName& name, const Layout& layout,
                                            Stop stop) {
  Lock lock(mutex_);
  const auto found = tables_.find(name);
  if (found == tables_.end() || !found->second.may_hide) return std::nullopt;
  TableReaders& table = found->second;
  const auto lacks_schema = [](const EntryReader* reader) { return !reader->saved; };
  if (!table.is_described || !is_layout_of(layout, table.versions.back()) ||
      std::ranges::any_of(table.readers(), lacks_schema)) {
    lock.unlock();
    observe(by_table_name(source_.catalog().describe({&name, 1}, stop)));
    lock.lock();
  }
  if (table.is_described && table.versions.back().holds_documents) {
    return plan_document_redaction(layout, table.readers());
  }
  // A saved schema does not record `tracks_renames`, so take it from the catalog. If the table is
  // gone, assume that the positions of its columns prove nothing.
  const bool tracks_renames = table.is_described && table.versions.back().tracks_renames;
  for (TableSchema& version : table.versions) version.tracks_renames = tracks_renames;
  return plan_redaction(layout, table.versions, table.readers());
}

std::set<TableName> Redactor::take_newly_hidden() {
  const Lock lock(mutex_);
  return std::exchange(newly_hidden_, {});
}

ChangeRedactor::ChangeRedactor(RedactionPlan plan, const DocumentSource* documents)
    : plan_(std::move(plan)),
      documents_(documents),
      before_{std::vector<Cell>(plan_.steps.size()), std::vector<std::string>(plan_.steps.size())},
      after_(before_),
      fields_(plan_.fields.size()) {}

Change ChangeRedactor::redact(Change change) {
  const bool is_document = !plan_.fields.empty();
  for (const auto& [row, storage] :
       {std::pair(&change.before, &before_), std::pair(&change.after, &after_)}) {
    if (row->empty()) continue;
    *row = is_document ? redact_document(*row, *storage) : redact_row(*row, *storage);
  }
  // The place may name the fields that an update set. Only events show it, and entities that send
  // events take whole documents, so they hide no field.
  if (is_document) change.place = {};
  return change;
}

Row ChangeRedactor::redact_row(Row row, Storage& storage) const {
  for (std::size_t place = 0; place < plan_.steps.size(); ++place) {
    const auto& [from, concealment] = plan_.steps[place];
    const Redaction redaction = (*plan_.layout)[place].redaction;
    Cell& cell = storage.cells[place];
    cell = redaction == Redaction::left_out ? Cell::unchanged() : row[from];
    if (redaction == Redaction::masked && cell.has_value()) {
      // A type mismatch keeps its mark, so that its row is refused just as in a copy.
      const bool was_mismatch = is_type_mismatch(cell);
      cell =
          Cell(concealment.apply(cell.value().substr(was_mismatch ? 1 : 0), storage.values[place]));
      if (was_mismatch)
        cell = Cell(storage.values[place] = type_mismatch_mark + std::string(cell.value()));
    }
  }
  return storage.cells;
}

// A field's cell is NULL if the document lacks it, and `unchanged` if only the source can tell.
Row ChangeRedactor::redact_document(Row row, Storage& storage) {
  std::ranges::fill(storage.cells, Cell::unchanged());
  storage.cells[0] = row[0];
  if (!row[1].has_value()) return storage.cells;
  std::ranges::fill(fields_, std::nullopt);
  std::optional<std::string> rest = documents_->cut_fields(row[1].value(), plan_.fields, fields_);
  if (!rest) return storage.cells;
  storage.cells[1] = Cell(storage.values[1] = std::move(*rest));
  for (std::size_t place = 2; place < plan_.steps.size(); ++place) {
    const auto& [from, concealment] = plan_.steps[place];
    const std::optional<std::string>& value = fields_[from];
    if (!value) {
      storage.cells[place] = Cell::null();
    } else if (concealment.apply && !is_type_mismatch(Cell(*value))) {
      storage.cells[place] = Cell(concealment.apply(*value, storage.values[place]));
    }
  }
  return storage.cells;
}

void RedactingBuffer::change(std::size_t table, const std::shared_ptr<const Layout>& layout,
                             const Change& change) {
  if (ChangeRedactor* redactor = redactor_for(table, layout)) {
    ChangeBuffer::change(table, redactor->layout(), redactor->redact(change));
  } else {
    ChangeBuffer::change(table, layout, change);
  }
}

ChangeRedactor* RedactingBuffer::redactor_for(std::size_t table,
                                              const std::shared_ptr<const Layout>& layout) {
  auto& [generation, layouts] = plans_[table];
  const std::uint64_t now = redactor_.generation();
  if (std::exchange(generation, now) != now) layouts.clear();
  for (const Planned& planned : layouts) {
    if (planned.logged == layout) return planned.redactor.get();
  }
  std::erase_if(layouts, [](const Planned& planned) { return planned.logged.use_count() == 1; });
  std::optional<RedactionPlan> plan = redactor_.plan(tables()[table], *layout, stop_);
  Planned& planned = layouts.emplace_back(layout);
  if (plan) planned.redactor = std::make_unique<ChangeRedactor>(std::move(*plan), documents_);
  return planned.redactor.get();
}

}  // namespace rowtide
