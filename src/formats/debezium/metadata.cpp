#include "formats/debezium/metadata.h"

#include <absl/strings/escaping.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

using Item = Metadata::Item;

// Where the fields that change are, in the lists that the constructor makes.
namespace at {
constexpr std::size_t ts_ms = 3;
constexpr std::size_t snapshot = 4;
constexpr std::size_t sequence = 6;
constexpr std::size_t postgres_ts_us = 7;
constexpr std::size_t postgres_ts_ns = 8;
constexpr std::size_t postgres_transaction = 11;
constexpr std::size_t postgres_lsn = 12;
constexpr std::size_t singlestore_transaction = 8;
constexpr std::size_t singlestore_partition = 9;
constexpr std::size_t singlestore_offsets = 10;
}  // namespace at

Item item(Schema schema, std::string json = "null") {
  std::string label = ',' + json_string(schema.field) + ':';
  return {std::move(schema), std::move(json), std::move(label)};
}

Item text_item(std::string name, std::string_view text) {
  return item(required_field(std::move(name), {"string"}), json_string(text));
}

Item number_item(std::string name) { return item(optional_field(std::move(name), {"int64"})); }

std::string& emptied(Item& target) {
  target.json.clear();
  return target.json;
}

// Eight bytes, big-endian, or none.
void write_lsn(std::string& out, std::string_view bytes, std::string_view quote = {}) {
  if (bytes.empty()) {
    out += "null";
    return;
  }
  std::uint64_t lsn = 0;
  for (const char byte : bytes) lsn = lsn << 8 | static_cast<unsigned char>(byte);
  write_integer(out += quote, static_cast<std::int64_t>(lsn));
  out += quote;
}

const Item* item_named(const std::vector<Item>& items, std::string_view name) {
  const auto found =
      std::ranges::find(items, name, [](const Item& one) { return one.schema.field; });
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

Schema snapshot_schema(std::string_view allowed) {
  Schema schema = optional_field("snapshot", named_schema("string", "io.debezium.data.Enum"));
  schema.parameters = {{"allowed", std::string(allowed)}};
  schema.default_json = R"("false")";
  return schema;
}

Schema transaction_schema() {
  return optional_field(
      "transaction",
      named_schema("struct", "event.block",
                   {required_field("id", {"string"}), required_field("total_order", {"int64"}),
                    required_field("data_collection_order", {"int64"})}));
}

Metadata::Metadata(const EventTarget::Origin& origin, const std::string& prefix,
                   const TableName& table)
    : is_postgres_(origin.system != "singlestore") {
  source_ = {
      text_item("version", ROWTIDE_VERSION),
      text_item("connector", is_postgres_ ? "postgresql" : "singlestore"),
      text_item("name", prefix),
      item(required_field("ts_ms", {"int64"})),
      item(snapshot_schema(is_postgres_ ? all_snapshot_words : "true,last,false,incremental")),
      text_item("db", is_postgres_ ? origin.database : table.schema),
      item(optional_field("sequence", {"string"}))};
  if (is_postgres_) {
    source_.insert(source_.end(),
                   {number_item("ts_us"), number_item("ts_ns"), text_item("schema", table.schema),
                    text_item("table", table.name), number_item("txId"), number_item("lsn"),
                    number_item("xmin"), item(optional_field("origin", {"string"})),
                    number_item("origin_lsn")});
    envelope_ = {item(transaction_schema()), text_item("op", ""), number_item("ts_ms"),
                 number_item("ts_us"), number_item("ts_ns")};
  } else {
    source_.insert(source_.end(),
                   {text_item("table", table.name), text_item("txId", ""),
                    item(required_field("partitionId", {"int32"})),
                    item(required_field("offsets", {"array", {optional_field("", {"string"})}}))});
    envelope_ = {text_item("op", ""), number_item("ts_ms"), item(transaction_schema())};
  }
  source_.front().label.front() = '{';
}

void Metadata::set_event(const Event& event, std::string_view snapshot) {
  const std::int64_t committed = event.transaction.committed_at.time_since_epoch().count();
  const std::int64_t now =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  write_integer(emptied(source_[at::ts_ms]), committed / 1000);
  write_integer(emptied(envelope_[is_postgres_ ? 2 : 1]), now / 1'000'000);
  if (!is_postgres_) {
    write_string(emptied(source_[at::snapshot]),
                 snapshot == "false" || snapshot == "last" ? snapshot : "true");
    set_singlestore_position(event);
    return;
  }
  write_string(emptied(source_[at::snapshot]), snapshot);
  write_integer(emptied(source_[at::postgres_ts_us]), committed);
  write_integer(emptied(source_[at::postgres_ts_ns]), committed * 1000);
  write_integer(emptied(envelope_[3]), now / 1000);
  write_integer(emptied(envelope_[4]), now);
  set_postgres_position(event);
}

void Metadata::set_postgres_position(const Event& event) {
  constexpr std::string_view inner_quote = R"(\")";
  write_integer(emptied(source_[at::postgres_transaction]),
                static_cast<std::int64_t>(event.transaction.id));
  write_lsn(emptied(source_[at::postgres_lsn]), event.place);
  std::string& sequence = emptied(source_[at::sequence]);
  write_lsn(sequence += "\"[", event.transaction.detail, inner_quote);
  write_lsn(sequence += ',', event.place, inner_quote);
  sequence += "]\"";
}

void Metadata::set_singlestore_position(const Event& event) {
  const Transaction& transaction = event.transaction;
  write_string(emptied(source_[at::singlestore_transaction]), transaction.detail);
  write_integer(emptied(source_[at::singlestore_partition]), transaction.partition);
  offsets_.resize(std::max(transaction.partitions, transaction.partition + 1), "null");
  if (!event.place.empty()) {
    offsets_[transaction.partition] =
        json_string(absl::BytesToHexString({event.place.data(), event.place.size()}));
  }
  std::string& list = emptied(source_[at::singlestore_offsets]);
  for (const std::string& offset : offsets_) (list += list.empty() ? '[' : ',') += offset;
  list += ']';
}

void Metadata::set_operation(char letter) {
  envelope_[is_postgres_ ? 1 : 0].json = {'"', letter, '"'};
}

std::vector<Schema> Metadata::schemas() const {
  Schema source = is_postgres_
                      ? named_schema("struct", "io.debezium.connector.postgresql.Source")
                      : Schema{.type = "struct", .name = "com.singlestore.debezium.Source"};
  for (const Item& part : source_) source.members.push_back(part.schema);
  std::vector<Schema> all{required_field("source", std::move(source))};
  for (const Item& part : envelope_) all.push_back(part.schema);
  return all;
}

void Metadata::write(std::string& out) const {
  out += R"(,"source":)";
  for (const Item& part : source_) (out += part.label) += part.json;
  out += '}';
  for (const Item& part : envelope_) (out += part.label) += part.json;
}

const Item* Metadata::find(std::string_view path) const {
  constexpr std::string_view in_source = "source.";
  if (path.starts_with(in_source)) return item_named(source_, path.substr(in_source.size()));
  const Item* found = item_named(envelope_, path);
  return found != nullptr ? found : item_named(source_, path);
}

}  // namespace rowtide::debezium
