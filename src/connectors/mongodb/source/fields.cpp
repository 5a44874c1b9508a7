#include "connectors/mongodb/source/fields.h"

#include "clients/bson/whole_documents.h"

namespace rowtide::mongodb {

Fields::Fields() { add("_id", Form::undecided); }

Fields::Fields(std::span<const Column> columns) : Fields() {
  for (const Column& column : columns) {
    const std::optional<Form> form = form_of(column);
    if (!form) return;
    if (column.name == "_id") {
      fields_[id_column].form = *form;
    } else {
      add(column.name, *form);
    }
  }
}

void Fields::add(std::string_view name, Form form) {
  if (is_overfull()) return;
  places_.emplace(name, fields_.size());
  fields_.push_back({std::string(name), form});
}

void Fields::note(std::string_view name, BsonView value) {
  const bool is_key = name == "_id";
  const std::optional<Form> form = is_key ? form_of_id(value) : form_of_field(value);
  if (!form) return;
  if (const auto found = places_.find(name); found != places_.end()) {
    Form& known = fields_[found->second].form;
    known = common_form(known, *form, is_key);
  } else {
    add(name, *form);
  }
}

void Fields::note_document(BsonView whole) {
  whole.for_each_field([this](std::string_view name, BsonView value) { note(name, value); });
}

void Fields::adopt(const Fields& others) {
  Form& of_key = fields_[id_column].form;
  if (of_key == Form::undecided) of_key = others.fields_[id_column].form;
  for (const auto& [name, form] : others.fields_) {
    if (!has(name)) add(name, form);
  }
}

void Fields::make_json(const std::function<bool(const std::string&)>& is_chosen) {
  for (auto& [name, form] : fields_) {
    if (is_chosen(name)) form = name == "_id" ? Form::json_key : Form::json;
  }
}

std::vector<Column> Fields::columns() const {
  std::vector<Column> made;
  made.reserve(fields_.size());
  for (const auto& [name, form] : fields_) made.push_back(column_of(name, form, made.size()));
  return made;
}

Fields MetFields::of(const TableSchema& table) {
  const std::lock_guard lock(mutex_);
  Collection& collection = collections_[table.name];
  if (collection.identity != table.revision.identity) collection = {table.revision.identity, {}};
  return collection.fields;
}

void MetFields::add(const TableName& table, const Fields& fields) {
  const std::lock_guard lock(mutex_);
  collections_[table].fields.adopt(fields);
}

}  // namespace rowtide::mongodb
