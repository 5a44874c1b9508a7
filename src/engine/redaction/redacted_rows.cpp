#include "engine/redaction/redacted_rows.h"

#include <algorithm>
#include <optional>

#include "engine/redaction/concealments.h"
#include "engine/redaction/redaction_plan.h"

namespace rowtide {
namespace {

std::optional<std::size_t> input_named(const std::string& name, const OpenTable& table) {
  const std::vector<Column>& columns = table.mapping.selection.columns;
  const auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) return std::nullopt;
  return static_cast<std::size_t>(found - columns.begin());
}

bool has_mask_of(const LayoutColumn& column, const OpenTable& table) {
  const std::optional<std::size_t> input = input_named(column.name, table);
  return input && column.redaction == Redaction::masked &&
         column.type_tag == table.mapping.selection.columns[*input].type_tag &&
         column.mask == mask_of_input(table.entity, table.mapping, *input, {});
}

}  // namespace

Layout usable_layout(Layout layout, const OpenTable& table) {
  for (std::size_t place = 0; place < layout.size(); ++place) {
    LayoutColumn& column = layout[place];
    if (column.redaction == Redaction::none || has_mask_of(column, table)) continue;
    if (std::exchange(column.redaction, Redaction::left_out) == Redaction::without_fields) {
      layout.resize(place + 1);
    }
  }
  return layout;
}

CutFields::CutFields(const Layout& layout, const OpenTable& table) {
  // The layout has a column for each mask of a field, and then one that tells only whether the
  // document had the field.
  bool is_kept = false;
  for (std::size_t place = 2; place < layout.size(); ++place) {
    const LayoutColumn& field = layout[place];
    const std::optional<std::size_t> input = input_named(field.name, table);
    if (has_mask_of(field, table)) {
      copies_.emplace_back(place, *input);
      is_kept = true;
    }
    if (field.redaction != Redaction::left_out || std::exchange(is_kept, false)) continue;
    // A field that has no column yet is needed too: the lookup will find that it is new.
    const ColumnRule* rule = rule_of_field(table.entity.config.rules, field.name);
    const bool is_new = table.schema.column(field.name) == nullptr;
    if (input || (is_new && (rule == nullptr || !rule->skip))) lacking_.push_back(place);
  }
}

bool CutFields::restore(Row logged, std::span<Cell> cells) const {
  for (const auto& [from, to] : copies_) cells[to] = logged[from];
  const auto is_gone = [&](std::size_t place) { return logged[place].is_unchanged(); };
  return std::ranges::none_of(lacking_, is_gone) &&
         std::ranges::none_of(copies_, is_gone, &std::pair<std::size_t, std::size_t>::first);
}

}  // namespace rowtide
