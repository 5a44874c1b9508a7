#include "formats/debezium/document_encoder.h"

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <utility>

#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "formats/debezium/java.h"
#include "formats/debezium/metadata.h"

namespace rowtide::debezium {
namespace {

using mongodb::BsonView;
using mongodb::JsonStyle;

// The three ways in which that connector has the Java driver print BSON.
constexpr JsonStyle style_of_documents{JsonStyle::Mode::strict, ",", ": ", write_real};
constexpr JsonStyle style_of_keys{JsonStyle::Mode::relaxed, ",", ": ", write_real};
constexpr JsonStyle style_of_parts{JsonStyle::Mode::relaxed, ", ", ": ", write_real};

// As a string that holds JSON.
void write_embedded(std::string& out, BsonView value, const JsonStyle& style) {
  if (!value.exists()) {
    out += "null";
    return;
  }
  std::string json;
  mongodb::write_json(json, value, style);
  write_string(out, json);
}

// An empty one is null.
void write_list(std::string& out, BsonView list, const auto& write_element) {
  char before = '[';
  list.for_each([&](BsonView element) {
    out += std::exchange(before, ',');
    write_element(element);
  });
  out += before == '[' ? "null" : "]";
}

void write_update_description(std::string& out, BsonView update) {
  if (!update.exists()) {
    out += "null";
    return;
  }
  write_list(out += R"({"removedFields":)", update["removedFields"],
             [&](BsonView name) { write_string(out, name.text()); });
  write_embedded(out += R"(,"updatedFields":)", update["updatedFields"], style_of_parts);
  write_list(out += R"(,"truncatedArrays":)", update["truncatedArrays"], [&](BsonView array) {
    write_string(out += R"({"field":)", array["field"].text());
    write_integer(out += R"(,"size":)", array["newSize"].integer());
    out += '}';
  });
  out += '}';
}

void write_long_or_null(std::string& out, BsonView number) {
  if (number.exists()) {
    write_integer(out, mongodb::number_in<std::int64_t>(number.bytes));
  } else {
    out += "null";
  }
}

Schema document_key_schema(const std::string& name, const std::string& key_field) {
  Schema key{
      .type = "struct", .members = {required_field("id", {"string"})}, .name = name + ".Key"};
  if (!key_field.empty()) key.members.push_back(required_field(key_field, {"string"}));
  return key;
}

Schema document_source_schema() {
  const auto text = [](std::string name) { return required_field(std::move(name), {"string"}); };
  const auto number = [](std::string name) { return optional_field(std::move(name), {"int64"}); };
  return {.type = "struct",
          .members = {text("version"), text("connector"), text("name"),
                      required_field("ts_ms", {"int64"}), snapshot_schema(all_snapshot_words),
                      text("db"), optional_field("sequence", {"string"}), number("ts_us"),
                      number("ts_ns"), text("collection"), required_field("ord", {"int32"}),
                      optional_field("lsid", {"string"}), number("txnNumber"), number("wallTime")},
          .name = "io.debezium.connector.mongo.Source",
          .version = 1};
}

Schema document_envelope_schema(const std::string& name) {
  const Schema json = named_schema("string", "io.debezium.data.Json");
  const Schema truncated_array =
      named_schema("struct", "io.debezium.connector.mongodb.changestream.truncatedarray",
                   {required_field("field", {"string"}), required_field("size", {"int32"})});
  const Schema update =
      named_schema("struct", "io.debezium.connector.mongodb.changestream.updatedescription",
                   {optional_field("removedFields", {"array", {{"string"}}}),
                    optional_field("updatedFields", json),
                    optional_field("truncatedArrays", {"array", {truncated_array}})});
  return {.type = "struct",
          .members = {optional_field("before", json), optional_field("after", json),
                      optional_field("updateDescription", update),
                      required_field("source", document_source_schema()),
                      optional_field("op", {"string"}), optional_field("ts_ms", {"int64"}),
                      transaction_schema()},
          .name = name + ".Envelope"};
}

Document document_with(bool has_schema, const Schema& schema) {
  if (!has_schema) return Document(nullptr);
  return Document([schema](const Variant&) { return schema; });
}

}  // namespace

std::vector<Check> check_document_settings(const Settings& settings) {
  std::vector<Check> checks;
  const auto refuse = [&](std::string_view setting) {
    checks.push_back(Check::failed(
        "its rules apply to documents",
        {.code = "mapping.whole_documents",
         .summary =
             fmt::format("MongoDB's documents go to Kafka whole, so `{}` cannot apply.", setting),
         .fix = "Remove it from the target."}));
  };
  for (const char* setting : {"columns.include", "columns.exclude", "columns.truncate",
                              "columns.mask", "columns.hash", "columns.cast"}) {
    if (!settings.list(setting).empty()) refuse(setting);
  }
  if (settings.flag("flatten.enabled")) refuse("flatten.enabled");
  return checks;
}

DocumentEncoder::DocumentEncoder(const Format& format, const TableMapping& mapping)
    : format_(format),
      name_(format.topics.renamed(mapping.table.name)),
      topic_(format.topics.routed(name_)),
      key_mark_(format.topics.key_mark(mapping.table.name)),
      collection_(mapping.source_table),
      key_(document_with(format.key_schemas, document_key_schema(name_, format.key_field))),
      value_(document_with(format.value_schemas, document_envelope_schema(name_))) {
  for (Record& record : records_) {
    record.topic = topic_;
    for (const auto& [name, value] : format.headers) record.headers.push_back({name, value});
  }
}

std::span<const Record> DocumentEncoder::encode(const Event& event, std::string_view snapshot) {
  constexpr std::string_view letters = "rcudt";
  const char operation = letters[static_cast<std::size_t>(event.action)];
  if (format_.skipped.contains(operation)) return {};
  const Row row = event.after.empty() ? event.before : event.after;
  const BsonView particulars{mongodb::BsonType::document, event.place};
  const bool has_document = !event.after.empty() && row[mongodb::document_column].has_value();
  const auto now = std::chrono::system_clock::now().time_since_epoch();

  std::string& out = value_.begin();
  write_embedded(out += R"({"before":null,"after":)",
                 has_document ? mongodb::document_in(row) : BsonView(), style_of_documents);
  write_update_description(out += R"(,"updateDescription":)", particulars["updateDescription"]);
  write_source(out += R"(,"source":)", event, particulars, snapshot);
  write_string(out += R"(,"op":)", {&operation, 1});
  write_integer(out += R"(,"ts_ms":)", std::chrono::floor<std::chrono::milliseconds>(now).count());
  out += R"(,"transaction":null})";

  records_[0].key = records_[1].key = write_key(row[mongodb::id_column]);
  records_[0].value = value_.finish();
  return std::span(records_).first(operation == 'd' && format_.tombstones ? 2 : 1);
}

std::string_view DocumentEncoder::write_key(Cell id) {
  std::string& out = key_.begin();
  write_embedded(out += R"({"id":)", mongodb::read_json(id.value()).view(), style_of_keys);
  if (!format_.key_field.empty()) {
    write_string(out += ',', format_.key_field);
    write_string(out += ':', key_mark_);
  }
  out += '}';
  return key_.finish();
}

void DocumentEncoder::write_source(std::string& out, const Event& event, BsonView particulars,
                                   std::string_view snapshot) const {
  const std::int64_t milliseconds =
      event.transaction.committed_at.time_since_epoch().count() / 1000;
  write_string(out += R"({"version":")" ROWTIDE_VERSION R"(","connector":"mongodb","name":)",
               format_.topics.prefix());
  write_integer(out += R"(,"ts_ms":)", milliseconds);
  // That connector marks no record of a snapshot but the very last.
  write_string(out += R"(,"snapshot":)",
               snapshot == "false" || snapshot == "last" ? snapshot : "true");
  write_string(out += R"(,"db":)", collection_.schema);
  write_integer(out += R"(,"sequence":null,"ts_us":)", milliseconds * 1000);
  write_integer(out += R"(,"ts_ns":)", milliseconds * 1'000'000);
  write_string(out += R"(,"collection":)", collection_.name);
  // The lower half of a cluster time. A row that was read has none.
  write_integer(out += R"(,"ord":)",
                event.transaction.id == 0 ? -1 : static_cast<std::int32_t>(event.transaction.id));
  write_embedded(out += R"(,"lsid":)", particulars["lsid"], style_of_documents);
  write_long_or_null(out += R"(,"txnNumber":)", particulars["txnNumber"]);
  write_long_or_null(out += R"(,"wallTime":)", particulars["wallTime"]);
  out += '}';
}

}  // namespace rowtide::debezium
