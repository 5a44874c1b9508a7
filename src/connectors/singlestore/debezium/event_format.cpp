#include "connectors/singlestore/debezium/event_format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "connectors/singlestore/source/place.h"
#include "connectors/singlestore/source/types.h"
#include "formats/debezium/java.h"
#include "formats/debezium/source_format.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

// Debezium's connector gives an unsigned type the signed type's width, and large values wrap. Its
// schema is kept for each value that fits, so that keys stay in their partitions.
Codec whole_number_codec(int bits, bool may_overflow) {
  Codec codec = integer_codec({"int" + std::to_string(bits)});
  if (!may_overflow) return codec;
  codec.wider = {
      bits == 64 ? decimal_codec(20, 0, {}).schema : Schema{"int" + std::to_string(bits * 2)},
      std::uint64_t{1} << (bits - 1)};
  return codec;
}

// Writes eight big-endian bytes, whatever the length.
Codec bit_field_codec(int length) {
  if (length == 1) return boolean_codec();
  Schema schema = named_schema("bytes", "io.debezium.data.Bits");
  schema.parameters = {{"length", std::to_string(length)}};
  const auto write = [](std::string& out, std::string_view value) {
    const std::uint64_t bits = readable(canonical::read_number<std::uint64_t>(value));
    std::string bytes;
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(bits >> shift);
    write_base64(out, bytes);
  };
  return {schema, write, "0"};
}

// `arguments` are as "3, f32".
Codec typed_vector_codec(const std::string& arguments, const Modes& modes) {
  const std::size_t letter = arguments.find_first_of("if");
  const std::string element = letter == std::string::npos ? "f32" : arguments.substr(letter);
  if (modes.vector == Modes::Vector::string) return string_codec(modes);
  if (modes.vector == Modes::Vector::binary) return packed_vector_codec(element, modes);
  if (element.starts_with('i')) return vector_codec(integer_codec({"int" + element.substr(1)}));
  return vector_codec(element == "f32" ? float_codec() : double_codec());
}

Codec singlestore_codec(const Type& type, const Spelling& spelling, Modes modes) {
  const std::string name = spelling.words.substr(0, spelling.words.find(' '));
  const bool is_unsigned = spelling.words.contains("unsigned");
  if (name == "tinyint") return whole_number_codec(16, false);
  if (name == "smallint") return whole_number_codec(16, is_unsigned);
  if (name == "mediumint") return whole_number_codec(32, false);
  if (name == "int") return whole_number_codec(32, is_unsigned);
  if (name == "bigint") return whole_number_codec(64, is_unsigned);
  if (name == "year") return integer_codec(named_schema("int32", "io.debezium.time.Year"));
  if (name == "bit") return bit_field_codec(spelling.first_number.value_or(1));
  if (name == "vector") return typed_vector_codec(spelling.arguments, modes);
  if (name.starts_with("geography") && !modes.geography_as_string) return wkt_codec();
  if (name == "time") {
    Codec codec = time_codec(spelling.first_number.value_or(0), modes);
    if (codec.schema.name == "io.debezium.time.Time") codec.schema = {"int64"};
    return codec;
  }
  if (name.ends_with("blob") || name == "bson") modes.binary = Modes::Binary::bytes;
  return kind_codec(type, modes);
}

SourceType column_type(const Column& column, const Modes& modes) {
  const Type& type = column.type;
  const Spelling spelling(type.native);
  Codec codec = singlestore_codec(type, spelling, modes);
  const std::optional<std::string> default_value =
      column.computes_default ? std::optional(codec.zero) : column.default_value;
  return {.codec = std::move(codec),
          .name = absl::AsciiStrToUpper(spelling.words),
          .length = type.length ? type.length : spelling.first_number,
          .scale = type.kind == Kind::decimal ? type.scale : std::nullopt,
          .default_value = default_value};
}

class SingleStoreMetadata final : public Metadata {
 public:
  SingleStoreMetadata(const Origin& origin, const TableName& table)
      : Metadata(origin,
                 {.source = {.type = "struct", .name = "com.singlestore.debezium.Source"},
                  .database = table.schema,
                  .snapshot_words = "true,last,false,incremental",
                  .source_fields = {text_item("table", table.name), text_item("txId"),
                                    Item{required_field("partitionId", {"int32"})},
                                    Item{required_field(
                                        "offsets", {"array", {optional_field("", {"string"})}})}},
                  .envelope_fields = {text_item("op"), number_item("ts_ms"), transaction_item()},
                  .envelope_version = 1}) {}

 private:
  void set_own_fields(const Event& event, std::int64_t /*now*/) override {
    const Transaction& transaction = event.transaction;
    write_string(cleared(transaction_), transaction.detail);
    write_integer(cleared(partition_), transaction.partition);
    latest_.resize(std::max(transaction.partitions, transaction.partition + 1), "null");
    if (!event.place.empty()) {
      latest_[transaction.partition] =
          json_string(absl::BytesToHexString({event.place.data(), event.place.size()}));
    }
    offsets_.clear();
    for (const std::string& offset : latest_) (offsets_ += offsets_.empty() ? '[' : ',') += offset;
    offsets_ += ']';
  }

  std::string& transaction_ = json_of("txId");
  std::string& partition_ = json_of("partitionId");
  std::string& offsets_ = json_of("offsets");
  std::vector<std::string> latest_;  // The latest offset of each partition, as JSON.
};

std::unique_ptr<Metadata> make_metadata(const Origin& origin, const TableName& table) {
  return std::make_unique<SingleStoreMetadata>(origin, table);
}

}  // namespace
}  // namespace rowtide::debezium

namespace rowtide::singlestore {

const debezium::SourceFormat& event_format() {
  static const debezium::SourceFormat format{.connector = "singlestore",
                                             .make_metadata = debezium::make_metadata,
                                             .column_type = debezium::column_type,
                                             .is_internal_id = is_internal_id,
                                             .has_old_rows = false,
                                             .has_context_headers = false,
                                             .notifies_each_table = false,
                                             .has_zero_dates = true,
                                             .masks_json_as_text = true};
  return format;
}

// Debezium's connector reads one table, so a pipeline of several has no offset in its form.
std::map<std::string, std::string> offset_at(const Endpoint& /*endpoint*/,
                                             const Position& position) {
  const Places places = to_places(position);
  if (places.size() != 1 || places.begin()->second.offsets.empty()) return {};
  return {{"offsets", '"' + format_offsets(places.begin()->second.offsets) + '"'},
          {"snapshot_completed", "true"}};
}

}  // namespace rowtide::singlestore
