#include "engine/lane/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/redaction/redacted_rows.h"
#include "mapping/names.h"

namespace rowtide {
namespace {

// Passes each layout and each change's row through a function, and the rest of an entry as it is.
class EntryRewriter final : public EntryVisitor {
 public:
  // With no `next`, only the functions see anything. With no `replace_row`, rows stay as they are.
  EntryRewriter(std::function<Layout(const Layout&)> replace_layout,
                std::function<Row(Row)> replace_row, EntryVisitor* next)
      : replace_layout_(std::move(replace_layout)),
        replace_row_(std::move(replace_row)),
        next_(next) {}

  void layout(const Layout& logged) override {
    const Layout replaced = replace_layout_(logged);
    if (next_ != nullptr) next_->layout(replaced);
  }
  void transaction(const Transaction& transaction) override {
    if (next_ != nullptr) next_->transaction(transaction);
  }
  void provenance(const Provenance& provenance) override {
    if (next_ != nullptr) next_->provenance(provenance);
  }
  void doubt(std::string_view part) override {
    if (next_ != nullptr) next_->doubt(part);
  }
  void change(const Change& change) override {
    Change replaced = change;
    // A document's key never changes, so no change of one has two rows.
    Row& row = change.operation == Operation::remove ? replaced.before : replaced.after;
    if (replace_row_) row = replace_row_(row);
    if (next_ != nullptr) next_->change(replaced);
  }
  void truncate() override {
    if (next_ != nullptr) next_->truncate();
  }
  void truncate_part(std::string_view what) override {
    if (next_ != nullptr) next_->truncate_part(what);
  }
  void invalidate(std::string_view reason) override {
    if (next_ != nullptr) next_->invalidate(reason);
  }
  void restart() override {
    if (next_ != nullptr) next_->restart();
  }

 private:
  std::function<Layout(const Layout&)> replace_layout_;
  std::function<Row(Row)> replace_row_;
  EntryVisitor* next_;
};

// The layout must name all of the table's columns, or the fold would take it for an older one. Rows
// have cells only for the selected columns, which come first.
Layout layout_of_columns(const OpenTable& table) {
  const Selection& selection = table.mapping.selection;
  Layout layout;
  for (const Column& column : selection.columns) layout.push_back({column.name, column.type_tag});
  for (const std::size_t part : selection.key) layout[part].in_identity = true;
  for (const std::string& name : selection.unselected.value()) {
    layout.push_back({name, table.schema.column(name)->type_tag});
  }
  return layout;
}

}  // namespace

bool travels_whole(const Entity& entity) { return entity.target->traits().takes_whole_documents; }

TableSchema with_entity_columns(const Entity& entity, TableSchema table, const TableSchema* earlier,
                                Stop stop) {
  if (!table.holds_documents || travels_whole(entity)) return table;
  std::span<const Column> known;
  if (earlier != nullptr && earlier->revision.identity == table.revision.identity) {
    known = earlier->columns;
  }
  table.columns = entity.source->documents()->infer_columns(table, known, {}, stop);
  // A rule may be for a field that is too rare for the sample.
  const std::vector<std::string> names = column_names(table.columns);
  std::vector<std::string> wanted;
  for (const ColumnRule& rule : entity.config.rules.columns) {
    if (!rule.constant && !match_name(rule.column, names)) wanted.push_back(rule.column);
  }
  if (wanted.empty()) return table;
  table.columns = entity.source->documents()->infer_columns(table, table.columns, wanted, stop);
  return table;
}

std::vector<Check> check_document_rules(const Entity& entity, const TableSchema& table) {
  std::vector<Check> checks;
  if (!table.holds_documents) return checks;
  const MappingRules& rules = entity.config.rules;
  const auto refuse = [&](std::string code, std::string summary, std::string fix) {
    checks.push_back(Check::failed(
        "its rules apply to documents",
        {.code = std::move(code), .summary = std::move(summary), .fix = std::move(fix)}));
  };
  if (!rules.key.empty() && rules.key != table.key) {
    refuse("mapping.document_key",
           fmt::format("{} cannot have another `key`, because the log names a deleted document "
                       "only by {}.",
                       entity.stream(), table.key.front()),
           "Remove `key`.");
  }
  if (travels_whole(entity) && !(rules.columns.empty() && rules.where.empty())) {
    refuse("mapping.whole_documents",
           fmt::format("The documents of {} go to {} whole, so `{}` cannot apply.", entity.stream(),
                       entity.config.target, rules.columns.empty() ? "where" : "columns"),
           "Remove it. Masks, filters and other rules need a target that keeps tables.");
  }
  return checks;
}

Rows read_as_columns(std::span<const std::string_view> entries, const OpenTable& table,
                     EntryVisitor& visitor) {
  const Selection& selection = table.mapping.selection;
  if (!selection.unselected) {
    EntryRewriter chooser([&](const Layout& logged) { return usable_layout(logged, table); }, {},
                          &visitor);
    for (const std::string_view entry : entries) read_entry(entry, chooser);
    return {};
  }
  Layout layout = layout_of_columns(table);
  Rows logged(2);
  const auto collect = [&](Row row) {
    logged.append(row.first(2));
    return row;
  };
  EntryRewriter collector([](const Layout&) { return Layout(); }, collect, nullptr);
  for (const std::string_view entry : entries) read_entry(entry, collector);

  Rows split = table.entity.source->documents()->split_documents(selection, logged);
  std::vector<Cell> cells;
  std::size_t next = 0;
  std::optional<CutFields> cut;
  const auto next_layout = [&](const Layout& stored) {
    cut.emplace(stored, table);
    return layout;
  };
  const auto next_row = [&](Row row) -> Row {
    const Row columns = split[next++];
    cells.assign(columns.begin(), columns.end());
    cells.push_back(cut->restore(row, cells) ? row[1] : Cell::unchanged());
    return cells;
  };
  EntryRewriter replacer(next_layout, next_row, &visitor);
  for (const std::string_view entry : entries) read_entry(entry, replacer);
  return split;
}

}  // namespace rowtide
