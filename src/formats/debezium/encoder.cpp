#include "formats/debezium/encoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

using Age = RowFormat::Age;
using Deletes = Flattening::Deletes;

// That of a flattened delete with a null payload, whose schema is the row's own.
constexpr std::string_view no_row = "-";

std::string key_mark_of(const Format& format, const TableMapping& mapping) {
  if (format.key_field.empty()) return {};
  return fmt::format(",{}:{}", json_string(format.key_field),
                     json_string(format.topics.key_mark(mapping.table.name)));
}

// A struct of one field of text.
std::string struct_with(const std::string& name, const std::string& field, const std::string& text,
                        bool has_schema) {
  const Schema schema{
      .type = "struct", .members = {required_field(field, {"string"})}, .name = name};
  const std::string payload = fmt::format("{{{}:{}}}", json_string(field), json_string(text));
  return has_schema ? payload_prefix(schema) + payload + '}' : payload;
}

// Connect's header converter writes a string with no quotes.
std::string header_text(const std::string& json) {
  if (!json.starts_with('"')) return json;
  std::string text;
  for (std::size_t at = 1; at + 1 < json.size(); ++at) text += json[json[at] == '\\' ? ++at : at];
  return text;
}

Error no_topic(const std::string& column) {
  return Error({.code = "row.refused",
                .summary = "The row's topic is not a name that a topic can have.",
                .fix = "Choose another `flatten.topic_column`, or set `on_bad_row: quarantine`.",
                .retry = Retry::without_row,
                .column = column});
}

}  // namespace

Encoder::Encoder(const Format& format, const TableMapping& mapping)
    : Encoder(format, mapping, format.columns.fields_of(mapping)) {}

Encoder::Encoder(const Format& format, const TableMapping& mapping, TableFields fields)
    : format_(format),
      name_(format.topics.renamed(mapping.table.name)),
      topic_(format.topics.routed(name_)),
      key_mark_(key_mark_of(format, mapping)),
      truncate_key_(struct_with(name_ + ".TruncateKey", "__truncated",
                                to_string(mapping.source_table), format.key_schemas)),
      flat_truncate_(struct_with(name_ + ".Truncate", "__op", "t", format.value_schemas)),
      key_is_named_(!fields.key_is_internal_id),
      row_is_named_(!fields.row_has_internal_id),
      key_(std::move(fields.key)),
      row_(std::move(fields.row)),
      metadata_(format.origin, format.topics.prefix(), mapping.source_table),
      start_{.topic = topic_},
      buffers_{make_buffers(), make_buffers()} {
  if (!format.flattening) return;
  for (const auto& [path, name] : format.flattening->fields) {
    extra_fields_.push_back({metadata_.find(path), name});
  }
  for (const auto& [path, name] : format.flattening->headers) {
    extra_headers_.push_back({metadata_.find(path), name});
  }
  for (const Field& field : row_.fields()) {
    if (field.codec.schema.field == format.flattening->topic_column) topic_column_ = field.column;
  }
}

Encoder::Buffers Encoder::make_buffers() {
  const Document::SchemaOf of_key = [this](const Variant& variant) { return key_schema(variant); };
  const Document::SchemaOf of_value = [this](const Variant& variant) {
    return value_schema(variant);
  };
  return {Document(format_.key_schemas ? of_key : nullptr),
          Document(format_.value_schemas ? of_value : nullptr)};
}

Schema Encoder::key_schema(const Variant& variant) const {
  Schema key{.type = "struct", .members = key_.schemas(variant)};
  if (key_is_named_) key.name = name_ + ".Key";
  if (!key_mark_.empty()) key.members.push_back(required_field(format_.key_field, {"string"}));
  return key;
}

Schema Encoder::value_schema(const Variant& variant) const {
  Schema row{.type = "struct", .members = row_.schemas(variant == no_row ? Variant() : variant)};
  if (row_is_named_) row.name = name_ + ".Value";
  if (!format_.flattening) {
    Schema envelope = named_schema("struct", name_ + ".Envelope", metadata_.schemas());
    envelope.version = metadata_.envelope_version();
    envelope.members.insert(envelope.members.begin(),
                            {optional_field("before", row), optional_field("after", row)});
    return envelope;
  }
  if (variant == no_row) return optional_field("", row);
  if (format_.flattening->deletes == Deletes::rewrite) {
    row.members.push_back(optional_field("__deleted", {"string"}));
  }
  for (const auto& [item, name] : extra_fields_) {
    row.members.emplace_back(optional_field(name, item->schema)).default_json.clear();
  }
  return row;
}

EventWriter::Refill Encoder::refill(std::size_t column) const {
  const auto field = std::ranges::find(row_.fields(), column, &Field::column);
  return field == row_.fields().end() ? EventWriter::Refill{.is_left_out = true} : field->refill;
}

std::span<const Record> Encoder::encode(const Event& event, std::string_view snapshot) {
  count_ = 0;
  metadata_.set_event(event, snapshot);
  start_.headers.clear();
  auto& [first, second] = buffers_;
  if (changes_key(event)) {
    const auto old_key = write_key(event.before, first.key);
    const auto new_key = write_key(event.after, second.key);
    start_.key = old_key;
    start_.headers = {{"__debezium.newkey", second.key.payload()}};
    add_change('d', event.before, {}, first);
    start_.key = new_key;
    start_.headers = {{"__debezium.oldkey", first.key.payload()}};
    add_change('c', {}, event.after, second);
  } else if (event.action == Event::Action::truncate && format_.broadcasts_truncates) {
    add_truncate(first);
  } else {
    constexpr std::string_view letters = "rcudt";
    start_.key = write_key(event.after.empty() ? event.before : event.after, first.key);
    add_change(letters[static_cast<std::size_t>(event.action)], event.before, event.after, first);
  }
  return std::span(records_).first(count_);
}

bool Encoder::changes_key(const Event& event) const {
  return !event.before.empty() && !event.after.empty() &&
         std::ranges::any_of(key_.fields(), [&](const Field& field) {
           const Cell before = event.before[field.column];
           return !before.is_unchanged() && before != event.after[field.column];
         });
}

std::optional<std::string_view> Encoder::write_key(Row row, Document& key) const {
  if (row.empty() || key_.fields().empty()) return std::nullopt;
  std::string& out = key.begin();
  key_.write(out, row, Age::new_row, key.variant());
  (out += key_mark_) += '}';
  return key.finish();
}

void Encoder::add_change(char operation, Row before, Row after, Buffers& buffers) {
  if (format_.skipped.contains(operation)) return;
  metadata_.set_operation(operation);
  if (format_.flattening) {
    if (operation != 't') add_flattened(before, after, buffers);
    return;
  }
  add_record().value =
      write_envelope(format_.is_singlestore() ? Row() : before, after, buffers.value);
  if (operation == 'd' && format_.tombstones) add_record();
}

// A compacted topic refuses a record with no key, and a consumer may read only some partitions.
void Encoder::add_truncate(Buffers& buffers) {
  if (format_.skipped.contains('t')) return;
  metadata_.set_operation('t');
  Record& record = add_record();
  record.key = truncate_key_;
  record.value =
      format_.flattening ? std::string_view(flat_truncate_) : write_envelope({}, {}, buffers.value);
  record.is_for_all_partitions = true;
}

std::string_view Encoder::write_envelope(Row before, Row after, Document& value) const {
  std::string& out = value.begin();
  const auto write_row = [&](std::string_view label, Row row, Age age) {
    out += label;
    if (!row.empty()) row_.write(out, row, age, value.variant());
    out += row.empty() ? "null" : "}";
  };
  write_row(R"({"before":)", before, Age::old_row);
  write_row(R"(,"after":)", after, Age::new_row);
  metadata_.write(out);
  out += '}';
  return value.finish();
}

void Encoder::add_flattened(Row before, Row after, Buffers& buffers) {
  const Flattening& flattening = format_.flattening.value();
  const bool is_delete = after.empty();
  if (is_delete && flattening.deletes == Deletes::drop) return;
  const Row row = is_delete ? before : after;

  Record& record = add_record();
  if (!is_delete || flattening.deletes == Deletes::rewrite) {
    record.value = write_flat_row(row, is_delete, buffers.value);
  } else if (flattening.deletes == Deletes::null_payload) {
    buffers.value.begin() += "null";
    buffers.value.variant() = no_row;
    record.value = buffers.value.finish();
  }
  if (topic_column_ && !row[*topic_column_].value().empty()) {
    record.topic = buffers.topic = format_.topics.routed(std::string(row[*topic_column_].value()));
    if (!is_topic_name(record.topic)) throw no_topic(flattening.topic_column);
  }
  buffers.header_values.resize(extra_headers_.size());
  for (std::size_t index = 0; index < extra_headers_.size(); ++index) {
    const auto& [item, name] = extra_headers_[index];
    record.headers.push_back({name});
    if (item->json == "null") continue;
    record.headers.back().value = buffers.header_values[index] = header_text(item->json);
  }
  if (is_delete && flattening.keeps_tombstones && format_.tombstones) {
    (add_record() = record).value.reset();
  }
}

std::string_view Encoder::write_flat_row(Row row, bool is_deleted, Document& value) const {
  std::string& out = value.begin();
  row_.write(out, row, is_deleted ? Age::old_row : Age::new_row, value.variant());
  const auto write_extra = [&](std::string_view name, std::string_view json) {
    if (out.back() != '{') out += ',';
    write_string(out, name);
    (out += ':') += json;
  };
  if (format_.flattening.value().deletes == Deletes::rewrite) {
    write_extra("__deleted", is_deleted ? R"("true")" : R"("false")");
  }
  for (const auto& [item, name] : extra_fields_) write_extra(name, item->json);
  out += '}';
  return value.finish();
}

Record& Encoder::add_record() {
  Record& record = records_.at(count_++) = start_;
  for (const auto& [name, value] : format_.headers) record.headers.push_back({name, value});
  return record;
}

}  // namespace rowtide::debezium
