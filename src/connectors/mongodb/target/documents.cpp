#include "connectors/mongodb/target/documents.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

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

// A replacement cannot have a top-level name that starts with $. The mapping reveals such a column
// beforehand, but documents that travel whole must each be checked.
bool has_dollar_name(BsonView whole) {
  bool found = false;
  if (!whole.bytes.contains('$')) return false;
  whole.for_each_field([&](std::string_view name, BsonView) { found |= name.starts_with('$'); });
  return found;
}

// Appends `field: {name: value}` to the document being written.
void append_wrapped(std::string& out, std::string_view field, std::string_view name,
                    BsonView value) {
  end_field(out, begin_field(out, field), BsonType::document);
  const std::size_t start = begin_document(out);
  append_field(out, name, value);
  end_document(out, start);
}

constexpr char escape = '\\';

[[noreturn]] void refuse_document_key(std::string summary, std::string fix) {
  throw Error(
      {.code = "mongodb.bad_document_key", .summary = std::move(summary), .fix = std::move(fix)});
}

bool has_fixed_length(const Type& type) {
  return !type.array && (type.kind == Kind::uuid || type.kind == Kind::boolean ||
                         (type.kind == Kind::text && type.padded && type.length));
}

// Indexes into `mapping.key`, in the order of `document_key.fields`.
std::vector<std::size_t> order_of_fields(const TableMapping& mapping) {
  std::vector<std::string> key;
  key.reserve(mapping.key.size());
  for (const std::size_t column : mapping.key) key.push_back(mapping.columns[column].name);
  const std::vector<std::string> fields = mapping.settings.has("document_key.fields")
                                              ? mapping.settings.list("document_key.fields")
                                              : key;
  if (!std::ranges::is_permutation(fields, key)) {
    refuse_document_key(
        fmt::format("`document_key.fields` lists [{}], but the key is [{}].",
                    absl::StrJoin(fields, ", "), absl::StrJoin(key, ", ")),
        "List each of the key's fields once, by its name on the target. To identify rows by other "
        "columns, set the entity's `key`.");
  }
  std::vector<std::size_t> order;
  order.reserve(fields.size());
  for (const std::string& field : fields) {
    order.push_back(static_cast<std::size_t>(std::ranges::find(key, field) - key.begin()));
  }
  return order;
}

}  // namespace

bool is_plain_name(std::string_view name) { return !name.starts_with('$') && !name.contains('.'); }

DocumentShape::DocumentShape(const TableMapping& mapping, const Server& server)
    : is_whole(travels_whole(mapping)),
      key(mapping),
      update(update_method(mapping)),
      dollar_names(server.has_free_field_names),
      spare_bytes(mapping.key.empty() ? 1024 : 0) {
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
  // The id counts twice, because an upsert statement also has it in its filter.
  if (bytes_.size() + id_.size() + shape_.spare_bytes > largest_document) refuse_size(whole);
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

DocumentKey::DocumentKey(const TableMapping& mapping)
    : separator_(mapping.settings.text("document_key.separator")) {
  if (separator_.contains(escape)) {
    refuse_document_key("`document_key.separator` holds a backslash, which marks escapes in `_id`.",
                        "Choose another separator.");
  }
  std::size_t of_any_length = 0;
  for (const std::size_t in_key : order_of_fields(mapping)) {
    const std::size_t in_row = mapping.key[in_key];
    const bool fixed = has_fixed_length(*mapping.columns[in_row].value_type);
    const bool last = parts_.size() + 1 == mapping.key.size();
    parts_.push_back({in_key, in_row, !fixed && !last && !separator_.empty()});
    if (!fixed) ++of_any_length;
  }
  if (separator_.empty() && of_any_length > 1) {
    refuse_document_key(
        "With no `document_key.separator`, keys such as (1, 23) and (12, 3) would share an `_id`.",
        "Set a separator. It can be left out only if at most one of the key's fields varies in "
        "length.");
  }

  if (mapping.settings.has("document_key.prefix")) {
    before_ = mapping.settings.text("document_key.prefix");
    if (!before_.empty()) before_ += separator_;
  } else {
    for (const std::string& name : {mapping.source_table.schema, mapping.source_table.name}) {
      if (name.empty()) continue;
      append_escaped(before_, name);
      before_ += separator_;
    }
  }
  after_ = mapping.settings.text("document_key.suffix");
  if (!after_.empty()) after_.insert(0, separator_);
}

void DocumentKey::append_for_row(std::string& out, Row row) const {
  append(out, row, &Part::in_row);
}

void DocumentKey::append_for_key(std::string& out, Row key) const {
  append(out, key, &Part::in_key);
}

std::string DocumentKey::stem(std::string_view digest) const {
  return fmt::format("{}{}{}", before_, digest, separator_);
}

std::string DocumentKey::preview(const TableMapping& mapping) const {
  if (parts_.empty()) return stem("<digest>") + "<tag>" + after_;
  const auto show = [&](std::string* out, const Part& part) {
    *out += "<" + mapping.columns[part.in_row].name + ">";
  };
  return before_ + absl::StrJoin(parts_, separator_, show) + after_;
}

std::string DocumentKey::fingerprint() const {
  std::string text = fmt::format("{}:{} {}:{} {}:{}", before_.size(), before_, separator_.size(),
                                 separator_, after_.size(), after_);
  for (const Part& part : parts_)
    text += fmt::format(" {}{}", part.in_key, part.escaped ? "e" : "");
  return text;
}

void DocumentKey::append(std::string& out, Row cells, std::size_t Part::*position) const {
  out += before_;
  for (const Part& part : parts_) {
    if (&part != &parts_.front()) out += separator_;
    const std::string_view value = cells[part.*position].value();
    if (part.escaped) {
      append_escaped(out, value);
    } else {
      out += value;
    }
  }
  out += after_;
}

void DocumentKey::append_escaped(std::string& out, std::string_view value) const {
  const std::string_view separator = separator_;
  // A separator may begin in the value and end in the separator that follows, as with "p:" and
  // "::".
  const auto begins_separator = [separator](std::string_view rest) {
    if (rest.size() >= separator.size()) return !separator.empty() && rest.starts_with(separator);
    return separator.starts_with(rest) && separator.starts_with(separator.substr(rest.size()));
  };
  for (; !value.empty(); value.remove_prefix(1)) {
    if (value.front() == escape || begins_separator(value)) out += escape;
    out += value.front();
  }
}

}  // namespace rowtide::mongodb
