#include "connectors/mongodb/debezium/event_format.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <utility>

#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "formats/debezium/encoder.h"
#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

using mongodb::BsonView;
using mongodb::JsonStyle;

// The three ways in which Debezium's connector has the Java driver print BSON.
constexpr JsonStyle style_of_documents{JsonStyle::Mode::strict, ",", ": ", write_real};
constexpr JsonStyle style_of_keys{JsonStyle::Mode::relaxed, ",", ": ", write_real};
constexpr JsonStyle style_of_parts{JsonStyle::Mode::relaxed, ", ", ": ", write_real};

// The fields of the change event that the source kept for consumers of events.
BsonView details_of(const Event& event) { return {mongodb::BsonType::document, event.place}; }

// Writes the value as a string that holds its JSON.
void write_embedded(std::string& out, BsonView value, const JsonStyle& style) {
  if (!value.exists()) {
    out += "null";
    return;
  }
  std::string json;
  mongodb::write_json(json, value, style);
  write_string(out, json);
}

// Writes an empty list as null.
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

class MongoMetadata final : public Metadata {
 public:
  MongoMetadata(const Origin& origin, const TableName& collection)
      : Metadata(origin, {.source = named_schema("struct", "io.debezium.connector.mongo.Source"),
                          .database = collection.schema,
                          .source_fields = {number_item("ts_us"), number_item("ts_ns"),
                                            text_item("collection", collection.name),
                                            Item{required_field("ord", {"int32"})},
                                            Item{optional_field("lsid", {"string"})},
                                            number_item("txnNumber"), number_item("wallTime")},
                          .envelope_fields = {Item{optional_field("op", {"string"})},
                                              number_item("ts_ms"), transaction_item()}}) {}

 private:
  void set_own_fields(const Event& event, std::int64_t /*now*/) override {
    const Transaction& transaction = event.transaction;
    const std::int64_t milliseconds = transaction.committed_at.time_since_epoch().count() / 1000;
    write_integer(cleared(committed_us_), milliseconds * 1000);
    write_integer(cleared(committed_ns_), milliseconds * 1'000'000);
    // `ord` is the lower half of the cluster time, which a copied document does not have.
    write_integer(cleared(ordinal_),
                  transaction.id == 0 ? -1 : static_cast<std::int32_t>(transaction.id));
    const BsonView details = details_of(event);
    write_embedded(cleared(session_), details["lsid"], style_of_documents);
    write_long_or_null(cleared(transaction_), details["txnNumber"]);
    write_long_or_null(cleared(wall_time_), details["wallTime"]);
  }

  std::string& committed_us_ = json_of("ts_us");
  std::string& committed_ns_ = json_of("ts_ns");
  std::string& ordinal_ = json_of("ord");
  std::string& session_ = json_of("lsid");
  std::string& transaction_ = json_of("txnNumber");
  std::string& wall_time_ = json_of("wallTime");
};

// The fields of the envelope that come before `source`.
std::vector<Schema> document_schemas() {
  const Schema json = named_schema("string", "io.debezium.data.Json");
  const Schema truncated_array =
      named_schema("struct", "io.debezium.connector.mongodb.changestream.truncatedarray",
                   {required_field("field", {"string"}), required_field("size", {"int32"})});
  const Schema update =
      named_schema("struct", "io.debezium.connector.mongodb.changestream.updatedescription",
                   {optional_field("removedFields", {"array", {{"string"}}}),
                    optional_field("updatedFields", json),
                    optional_field("truncatedArrays", {"array", {truncated_array}})});
  return {optional_field("before", json), optional_field("after", json),
          optional_field("updateDescription", update)};
}

// Fails the settings that work on columns, which these records do not have.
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

// Encodes each document whole, as a string of extended JSON.
class DocumentEncoder final : public Encoder {
 public:
  DocumentEncoder(const Format& format, const TableMapping& mapping)
      : format_(format),
        name_(format.topics.renamed(mapping.table.name)),
        topic_(format.topics.routed(name_)),
        key_field_value_(format.topics.key_field_value(mapping.table.name)),
        metadata_(format.origin, mapping.source_table),
        key_(format.key_schemas,
             [this](const Variant&) { return document_key_schema(name_, format_.key_field); }),
        value_(format.value_schemas, [this](const Variant&) {
          return metadata_.envelope_schema(name_, document_schemas());
        }) {
    for (Record& record : records_) {
      record.topic = topic_;
      for (const auto& [name, value] : format.headers) record.headers.push_back({name, value});
    }
  }

  EventWriter::Refill refill(std::size_t /*column*/) const override { return {.unchanged = true}; }

  std::span<const Record> encode(const Event& event, std::string_view snapshot) override {
    const char operation = letter_of(event.action);
    if (format_.skipped.contains(operation)) return {};
    const Row row = event.after.empty() ? event.before : event.after;
    const bool has_document = !event.after.empty() && row[mongodb::document_column].has_value();
    metadata_.set_event(event, snapshot);
    metadata_.set_operation(operation);

    std::string& out = value_.begin();
    write_embedded(out += R"({"before":null,"after":)",
                   has_document ? mongodb::document_in(row) : BsonView(), style_of_documents);
    write_update_description(out += R"(,"updateDescription":)",
                             details_of(event)["updateDescription"]);
    metadata_.write(out);
    out += '}';

    records_[0].key = records_[1].key = write_key(row[mongodb::id_column]);
    records_[0].value = value_.finish();
    return std::span(records_).first(operation == 'd' && format_.tombstones ? 2 : 1);
  }

 private:
  std::string_view write_key(Cell id) {
    std::string& out = key_.begin();
    write_embedded(out += R"({"id":)", mongodb::read_json(id.value()).view(), style_of_keys);
    if (!format_.key_field.empty()) {
      write_string(out += ',', format_.key_field);
      write_string(out += ':', key_field_value_);
    }
    out += '}';
    return key_.finish();
  }

  const Format& format_;
  const std::string name_;  // Starts the names of its schemas.
  const std::string topic_;
  const std::string key_field_value_;
  MongoMetadata metadata_;
  PayloadBuffer key_;
  PayloadBuffer value_;
  std::array<Record, 2> records_;  // The second is a tombstone.
};

std::unique_ptr<Encoder> make_document_encoder(const Format& format, const TableMapping& mapping) {
  return std::make_unique<DocumentEncoder>(format, mapping);
}

}  // namespace
}  // namespace rowtide::debezium

namespace rowtide::mongodb {

const debezium::SourceFormat& event_format() {
  static const debezium::SourceFormat format{
      .connector = "mongodb",
      .documents = {{debezium::check_document_settings, debezium::make_document_encoder}}};
  return format;
}

}  // namespace rowtide::mongodb
