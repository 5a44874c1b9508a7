#include <absl/strings/ascii.h>

#include <cstdint>
#include <utility>

#include "formats/debezium/decimals.h"
#include "formats/debezium/geometry.h"
#include "formats/debezium/java.h"
#include "formats/debezium/source_type.h"
#include "formats/debezium/times.h"
#include "formats/debezium/vectors.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

// The original keeps the signed type's width and wraps. Its schema is kept for as long as the value
// fits, so that keys stay in their partitions.
Codec whole_number_codec(int bits, bool may_overflow) {
  Codec codec = integer_codec({"int" + std::to_string(bits)});
  if (!may_overflow) return codec;
  codec.wider = {
      bits == 64 ? decimal_codec(20, 0, {}).schema : Schema{"int" + std::to_string(bits * 2)},
      std::uint64_t{1} << (bits - 1)};
  return codec;
}

// Always eight bytes, big-endian.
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

}  // namespace

SourceType singlestore_type(const Column& column, const Modes& modes) {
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

}  // namespace rowtide::debezium
