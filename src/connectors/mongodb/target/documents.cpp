#include "connectors/mongodb/target/documents.h"

#include <fmt/core.h>

#include <algorithm>
#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"

namespace rowtide::mongodb {
namespace {

DocumentShape::Update update_method(const TableMapping& mapping) {
  using enum DocumentShape::Update;
  const auto any_name = [&](auto test) {
    return std::ranges::any_of(mapping.columns, test, &MappedColumn::name);
  };
  if (!travels_whole(mapping) && mapping.settings.text("update") != "replace") {
    return any_name([](const std::string& name) { return !is_plain_name(name); }) ? set_by_pipeline
                                                                                  : set;
  }
  return any_name([](const std::string& name) { return name.starts_with('$'); })
             ? replace_by_pipeline
             : replace;
}

[[noreturn]] void refuse_value(const DocumentShape::Field& field) {
  throw Error({.code = "mongodb.unfit_value",
               .summary = "A value does not fit the type that was chosen for its field.",
               .cause = std::string(limits_of(field.type)),
               .fix = "Change the value at the source, or remove the column's `type`.",
               .retry = Retry::without_row,
               .column = field.name});
}

[[noreturn]] void refuse_size(BsonView whole) {
  std::string largest_field;
  std::size_t largest_size = 0;
  whole.for_each_field([&](std::string_view name, BsonView value) {
    if (value.bytes.size() <= largest_size) return;
    largest_field = name;
    largest_size = value.bytes.size();
  });
  throw Error({.code = "mongodb.document_too_large",
               .summary = "A row is too large for a MongoDB document.",
               .cause = fmt::format("Its document has {} bytes, and the limit is 16 MB.",
                                    whole.bytes.size()),
               .fix = "Shorten the value at the source, or skip or truncate the column.",
               .retry = Retry::without_row,
               .column = largest_field});
}

void append_cell(std::string& out, ValueEncoder& values, const DocumentShape::Field& field,
                 Cell cell) {
  const std::size_t start = begin_field(out, field.name);
  const auto type = values.append(out, field.type, cell);
  if (!type) refuse_value(field);
  end_field(out, start, *type);
}

// Only a whole document can have one unforeseen.
bool has_dollar_name(BsonView whole) {
  bool found = false;
  if (!whole.bytes.contains('$')) return false;
  whole.for_each_field([&](std::string_view name, BsonView) { found |= name.starts_with('$'); });
  return found;
}

// {name: value}, as a field of the document being written.
void append_wrapped(std::string& out, std::string_view field, std::string_view name,
                    BsonView value) {
  end_field(out, begin_field(out, field), BsonType::document);
  const std::size_t start = begin_document(out);
  append_field(out, name, value);
  end_document(out, start);
}

}  // namespace

bool is_plain_name(std::string_view name) { return !name.starts_with('$') && !name.contains('.'); }

DocumentShape::DocumentShape(const TableMapping& mapping, const Server& server)
    : is_whole(travels_whole(mapping)),
      key(mapping),
      update(update_method(mapping)),
      dollar_names(server.has_free_field_names) {
  for (const MappedColumn& column : mapping.columns) {
    fields.push_back({column.name, field_type(column.type)});
  }
}

BsonView DocumentEncoder::document_of(Row row) {
  if (shape_.is_whole) return document_in(row);
  id_.clear();
  shape_.key.append_for_row(id_, row);
  bytes_.clear();
  const std::size_t start = begin_document(bytes_);
  end_field(bytes_, begin_field(bytes_, "_id"), BsonType::string);
  append_string(bytes_, id_);
  for (std::size_t column = 0; column < row.size(); ++column) {
    append_cell(bytes_, values_, shape_.fields[column], row[column]);
  }
  end_document(bytes_, start);

  const BsonView whole{BsonType::document, bytes_};
  // An upsert has `_id` twice.
  if (bytes_.size() + id_.size() > largest_document) refuse_size(whole);
  return whole;
}

std::string_view DocumentEncoder::address_of_row(Row row) {
  if (shape_.is_whole) return tagged(document_in(row)["_id"]);
  id_.clear();
  shape_.key.append_for_row(id_, row);
  return tagged_id();
}

std::string_view DocumentEncoder::address_of_key(Row key) {
  if (shape_.is_whole) return tagged(read_json(key.front().value()).view());
  id_.clear();
  shape_.key.append_for_key(id_, key);
  return tagged_id();
}

std::string_view DocumentEncoder::tagged_id() {
  bytes_.assign(1, static_cast<char>(BsonType::string));
  append_string(bytes_, id_);
  return bytes_;
}

std::string_view DocumentEncoder::tagged(BsonView id) {
  bytes_.clear();
  id.append_tagged(bytes_);
  return bytes_;
}

BsonView DocumentEncoder::value_of(std::size_t field, Cell cell) {
  bytes_.clear();
  const auto type = values_.append(bytes_, shape_.fields[field].type, cell);
  return {type.value_or(BsonType::missing), bytes_};
}

Bson scope_of(const TableMapping& mapping) {
  ValueEncoder values(/*dollar_names=*/true);
  std::string bytes;
  const std::size_t start = begin_document(bytes);
  for (const auto& [index, value] : mapping.scope) {
    const MappedColumn& column = mapping.columns[index];
    const DocumentShape::Field field{column.name, field_type(column.type)};
    append_cell(bytes, values, field, Cell(value));
  }
  end_document(bytes, start);
  return {BsonType::document, std::move(bytes)};
}

void append_upsert(std::string& out, BsonView whole, DocumentShape::Update update) {
  using enum DocumentShape::Update;
  const std::size_t start = begin_document(out);
  append_wrapped(out, "q", "_id", whole["_id"]);
  if (update == replace && !has_dollar_name(whole)) {
    append_field(out, "u", whole);
  } else if (update == set) {
    append_wrapped(out, "u", "$set", whole);
  } else {
    Bson result = document({{"$literal", whole}});
    if (update == set_by_pipeline)
      result = document({{"$mergeObjects", array({"$$ROOT", result})}});
    append_field(out, "u", array({document({{"$replaceWith", result}})}).view());
  }
  append_field(out, "upsert", Bson(true).view());
  end_document(out, start);
}

}  // namespace rowtide::mongodb
