#include "formats/debezium/metadata.h"

#include <chrono>
#include <cstdint>
#include <utility>

#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

// A template, so that it gives a const item for a const layout.
auto* item_at(auto& layout, std::string_view path) {
  constexpr std::string_view in_source = "source.";
  const bool is_in_source = path.starts_with(in_source);
  if (is_in_source) path.remove_prefix(in_source.size());
  for (auto& item : layout.envelope_fields) {
    if (!is_in_source && item.schema.field == path) return &item;
  }
  for (auto& item : layout.source_fields) {
    if (item.schema.field == path) return &item;
  }
  return decltype(layout.source_fields.data()){};
}

}  // namespace

Metadata::Item Metadata::text_item(std::string name, std::string_view text) {
  return {required_field(std::move(name), {"string"}), json_string(text)};
}

Metadata::Item Metadata::number_item(std::string name) {
  return {optional_field(std::move(name), {"int64"})};
}

Metadata::Item Metadata::transaction_item() {
  return {optional_field(
      "transaction",
      named_schema("struct", "event.block",
                   {required_field("id", {"string"}), required_field("total_order", {"int64"}),
                    required_field("data_collection_order", {"int64"})}))};
}

Metadata::Layout Metadata::with_common_fields(const Origin& origin, Layout layout) {
  Schema snapshot = optional_field("snapshot", named_schema("string", "io.debezium.data.Enum"));
  snapshot.parameters = {{"allowed", std::string(layout.snapshot_words)}};
  snapshot.default_json = R"("false")";
  layout.source_fields.insert(
      layout.source_fields.begin(),
      {text_item("version", ROWTIDE_VERSION), text_item("connector", origin.connector),
       text_item("name", origin.name), Item{required_field("ts_ms", {"int64"})}, Item{snapshot},
       text_item("db", layout.database), Item{optional_field("sequence", {"string"})}});
  for (auto* items : {&layout.source_fields, &layout.envelope_fields}) {
    for (Item& item : *items) item.label = ',' + json_string(item.schema.field) + ':';
  }
  layout.source_fields.front().label.front() = '{';
  return layout;
}

Metadata::Metadata(const Origin& origin, Layout layout)
    : layout_(with_common_fields(origin, std::move(layout))) {}

void Metadata::set_event(const Event& event, std::string_view snapshot) {
  const std::int64_t now =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  write_integer(cleared(committed_ms_),
                event.transaction.committed_at.time_since_epoch().count() / 1000);
  write_integer(cleared(now_ms_), now / 1'000'000);
  const bool is_kept = layout_.marks_table_bounds || snapshot == "false" || snapshot == "last";
  write_string(cleared(snapshot_), is_kept ? snapshot : "true");
  set_own_fields(event, now);
}

Schema Metadata::envelope_schema(const std::string& name, std::vector<Schema> rows) const {
  Schema envelope = named_schema("struct", name + ".Envelope", std::move(rows));
  envelope.version = layout_.envelope_version;
  Schema& source = envelope.members.emplace_back(required_field("source", layout_.source));
  for (const Item& item : layout_.source_fields) source.members.push_back(item.schema);
  for (const Item& item : layout_.envelope_fields) envelope.members.push_back(item.schema);
  return envelope;
}

void Metadata::write(std::string& out) const {
  out += R"(,"source":)";
  for (const Item& item : layout_.source_fields) (out += item.label) += item.json;
  out += '}';
  for (const Item& item : layout_.envelope_fields) (out += item.label) += item.json;
}

const Metadata::Item* Metadata::find(std::string_view path) const { return item_at(layout_, path); }

std::string& Metadata::json_of(std::string_view path) { return item_at(layout_, path)->json; }

}  // namespace rowtide::debezium
