#include "connectors/mongodb/source/splitter.h"

#include <algorithm>

#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "sdk/source.h"

namespace rowtide::mongodb {

Splitter::Splitter(const Selection& selection, DiscoveredFields& discovered)
    : selection_(selection), discovered_(discovered), cells_(selection.columns.size()) {
  for (const Column& column : selection.columns) {
    const std::optional<Form> form = form_of(column);
    if (!form) return;
    places_.emplace(column.name, forms_.size());
    forms_.push_back(*form);
  }
  if (!selection.unselected) return;
  for (const std::string& name : *selection.unselected) places_.emplace(name, unselected);
}

Bson Splitter::projection() const {
  return cells_.size() == 1 && !selection_.unselected ? document({{"_id", 1}}) : Bson();
}

Bson Splitter::id_for(Row key) const {
  return id_of(forms_.empty() ? Form::json_key : forms_[id_column], key.front());
}

void Splitter::add_document(BsonView whole, Rows& rows) {
  if (forms_.empty()) {
    text_.clear();
    write_json(text_, whole["_id"], exact_json);
    rows.push_copy(Cell(text_));
    if (cells_.size() > document_column) rows.push_copy(Cell(whole.bytes));
    return;
  }
  std::ranges::fill(cells_, Cell::null());
  whole.for_each_field(
      [&](std::string_view name, BsonView value) { take(name, value, rows.arena()); });
  rows.append(cells_);
}

void Splitter::add_key(BsonView id, Rows& rows) {
  std::ranges::fill(cells_, Cell::unchanged());
  take("_id", id, rows.arena());
  rows.append(cells_);
}

void Splitter::take(std::string_view name, BsonView value, Arena& arena) {
  const auto found = places_.find(name);
  const bool is_known = found != places_.end();
  if (is_known && found->second == unselected) return;
  if (value.type == BsonType::null && name != "_id") return;
  if (selection_.unselected && (!is_known || forms_[found->second] == Form::undecided)) {
    if (!new_fields_) new_fields_.emplace();
    new_fields_->note(name, value);
  }
  if (!is_known) return;
  text_.clear();
  write_cell(text_, forms_[found->second], value);
  cells_[found->second] = Cell(arena.keep(text_));
}

void Splitter::require_no_new_fields() {
  if (!new_fields_) return;
  discovered_.add(selection_.table, *new_fields_);
  throw NewColumns{};
}

}  // namespace rowtide::mongodb
