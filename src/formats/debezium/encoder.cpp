#include "formats/debezium/encoder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "formats/debezium/java.h"
#include "formats/debezium/metadata.h"

namespace rowtide::debezium {
namespace {

using Age = RowFormat::Age;
using Deletes = Flattening::Deletes;

// The Variant of a flattened delete with a null payload. Its schema is the row's, made optional.
constexpr std::string_view no_row = "-";

std::string key_field_text_of(const Format& format, const TableMapping& mapping) {
  if (format.key_field.empty()) return {};
  return fmt::format(",{}:{}", json_string(format.key_field),
                     json_string(format.topics.key_field_value(mapping.table.name)));
}

// A whole key or value: a struct with one text field.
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

// Encodes events with a field for each column, in an envelope or flattened.
class RowEncoder final : public Encoder {
 public:
  RowEncoder(const Format& format, const TableMapping& mapping, TableFields fields);

  EventWriter::Refill refill(std::size_t column) const override;
  std::span<const Record> encode(const Event& event, std::string_view snapshot) override;

 private:
  // The bytes that one record borrows. A change of key needs two sets, for its delete and create.
  struct Buffers {
    PayloadBuffer key;
    PayloadBuffer value;
    std::string topic;
    std::vector<std::string> header_values;
  };

  struct Extra {
    const Metadata::Item* item;
    std::string name;
  };

  Buffers make_buffers();
  Schema key_schema(const Variant& variant) const;
  Schema value_schema(const Variant& variant) const;

  bool changes_key(const Event& event) const;
  std::optional<std::string_view> write_key(Row row, PayloadBuffer& key) const;
  void add_change(char operation, Row before, Row after, Buffers& buffers);
  void add_truncate(Buffers& buffers);
  std::string_view write_envelope(Row before, Row after, PayloadBuffer& value) const;
  void add_flattened(Row before, Row after, Buffers& buffers);
  std::string_view write_flat_row(Row row, bool is_deleted, PayloadBuffer& value) const;
  Record& add_record();

  const Format& format_;
  const std::string name_;  // Starts the names of its schemas.
  const std::string topic_;
  const std::string key_field_text_;  // ,"field":"value", for `naming.key_field`.
  const std::string truncate_key_;
  const std::string flat_truncate_;  // The value of a truncate, where there is no envelope.
  const bool key_is_named_;
  const bool row_is_named_;
  const RowFormat key_;
  const RowFormat row_;
  const std::unique_ptr<Metadata> metadata_;
  std::vector<Extra> extra_fields_;
  std::vector<Extra> extra_headers_;
  std::optional<std::size_t> topic_column_;

  Record start_;  // The topic, key and headers that the next record gets.
  std::array<Buffers, 2> buffers_;
  std::array<Record, 3> records_;
  std::size_t count_ = 0;
};

RowEncoder::RowEncoder(const Format& format, const TableMapping& mapping, TableFields fields)
    : format_(format),
      name_(format.topics.renamed(mapping.table.name)),
      topic_(format.topics.routed(name_)),
      key_field_text_(key_field_text_of(format, mapping)),
      truncate_key_(struct_with(name_ + ".TruncateKey", "__truncated",
                                to_string(mapping.source_table), format.key_schemas)),
      flat_truncate_(struct_with(name_ + ".Truncate", "__op", "t", format.value_schemas)),
      key_is_named_(!fields.key_is_internal_id),
      row_is_named_(!fields.row_has_internal_id),
      key_(std::move(fields.key)),
      row_(std::move(fields.row)),
      metadata_(format.source->make_metadata(format.origin, mapping.source_table)),
      start_{.topic = topic_},
      buffers_{make_buffers(), make_buffers()} {
  if (!format.flattening) return;
  for (const auto& [path, name] : format.flattening->fields) {
    extra_fields_.push_back({metadata_->find(path), name});
  }
  for (const auto& [path, name] : format.flattening->headers) {
    extra_headers_.push_back({metadata_->find(path), name});
  }
  for (const Field& field : row_.fields()) {
    if (field.codec.schema.field == format.flattening->topic_column) topic_column_ = field.column;
  }
}

RowEncoder::Buffers RowEncoder::make_buffers() {
  return {{format_.key_schemas, std::bind_front(&RowEncoder::key_schema, this)},
          {format_.value_schemas, std::bind_front(&RowEncoder::value_schema, this)}};
}

Schema RowEncoder::key_schema(const Variant& variant) const {
  Schema key{.type = "struct", .members = key_.schemas(variant)};
  if (key_is_named_) key.name = name_ + ".Key";
  if (!key_field_text_.empty())
    key.members.push_back(required_field(format_.key_field, {"string"}));
  return key;
}

Schema RowEncoder::value_schema(const Variant& variant) const {
  Schema row{.type = "struct", .members = row_.schemas(variant == no_row ? Variant() : variant)};
  if (row_is_named_) row.name = name_ + ".Value";
  if (!format_.flattening) {
    return metadata_->envelope_schema(
        name_, {optional_field("before", row), optional_field("after", row)});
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

EventWriter::Refill RowEncoder::refill(std::size_t column) const {
  const auto field = std::ranges::find(row_.fields(), column, &Field::column);
  return field == row_.fields().end() ? EventWriter::Refill{.is_left_out = true} : field->refill;
}

std::span<const Record> RowEncoder::encode(const Event& event, std::string_view snapshot) {
  count_ = 0;
  metadata_->set_event(event, snapshot);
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
    start_.key = write_key(event.after.empty() ? event.before : event.after, first.key);
    add_change(letter_of(event.action), event.before, event.after, first);
  }
  return std::span(records_).first(count_);
}

bool RowEncoder::changes_key(const Event& event) const {
  return !event.before.empty() && !event.after.empty() &&
         std::ranges::any_of(key_.fields(), [&](const Field& field) {
           const Cell before = event.before[field.column];
           return !before.is_unchanged() && before != event.after[field.column];
         });
}

std::optional<std::string_view> RowEncoder::write_key(Row row, PayloadBuffer& key) const {
  if (row.empty() || key_.fields().empty()) return std::nullopt;
  std::string& out = key.begin();
  key_.write(out, row, Age::new_row, key.variant());
  (out += key_field_text_) += '}';
  return key.finish();
}

void RowEncoder::add_change(char operation, Row before, Row after, Buffers& buffers) {
  if (format_.skipped.contains(operation)) return;
  metadata_->set_operation(operation);
  if (format_.flattening) {
    if (operation != 't') add_flattened(before, after, buffers);
    return;
  }
  add_record().value =
      write_envelope(format_.source->has_old_rows ? before : Row(), after, buffers.value);
  if (operation == 'd' && format_.tombstones) add_record();
}

// A truncate gets a key, because a compacted topic refuses a record with none. It goes to every
// partition, because a consumer may read only some.
void RowEncoder::add_truncate(Buffers& buffers) {
  if (format_.skipped.contains('t')) return;
  metadata_->set_operation('t');
  Record& record = add_record();
  record.key = truncate_key_;
  record.value =
      format_.flattening ? std::string_view(flat_truncate_) : write_envelope({}, {}, buffers.value);
  record.is_for_all_partitions = true;
}

std::string_view RowEncoder::write_envelope(Row before, Row after, PayloadBuffer& value) const {
  std::string& out = value.begin();
  const auto write_row = [&](std::string_view label, Row row, Age age) {
    out += label;
    if (!row.empty()) row_.write(out, row, age, value.variant());
    out += row.empty() ? "null" : "}";
  };
  write_row(R"({"before":)", before, Age::old_row);
  write_row(R"(,"after":)", after, Age::new_row);
  metadata_->write(out);
  out += '}';
  return value.finish();
}

void RowEncoder::add_flattened(Row before, Row after, Buffers& buffers) {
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

std::string_view RowEncoder::write_flat_row(Row row, bool is_deleted, PayloadBuffer& value) const {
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

Record& RowEncoder::add_record() {
  Record& record = records_.at(count_++) = start_;
  for (const auto& [name, value] : format_.headers) record.headers.push_back({name, value});
  return record;
}

}  // namespace

std::unique_ptr<Encoder> make_encoder(const Format& format, const TableMapping& mapping) {
  if (format.source->documents) return format.source->documents->make_encoder(format, mapping);
  return std::make_unique<RowEncoder>(format, mapping, format.columns.fields_of(mapping));
}

}  // namespace rowtide::debezium
