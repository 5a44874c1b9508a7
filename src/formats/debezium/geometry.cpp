#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "formats/debezium/codec.h"
#include "formats/debezium/java.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

constexpr const char* not_a_shape = "is not a point, a line or a polygon";

template <typename Number>
void append_in_order(std::string& out, Number number, std::endian order) {
  auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  if (order != std::endian::native) std::ranges::reverse(bytes);
  out.append(bytes.data(), bytes.size());
}

std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  const std::vector<std::string> words =
      absl::StrSplit(std::string(text), absl::ByAnyChar("(), "), absl::SkipEmpty());
  numbers.reserve(words.size());
  for (const std::string& word : words) {
    numbers.push_back(readable(canonical::read_number<double>(word)));
  }
  if (numbers.size() % 2 != 0) throw Unfit(not_a_shape);
  return numbers;
}

Schema geometry_schema(const std::string& name) {
  Schema schema =
      named_schema("struct", "io.debezium.data.geometry." + name,
                   {required_field("wkb", {"bytes"}), optional_field("srid", {"int32"})});
  schema.doc = name;
  schema.optional = name == "Geometry";
  return schema;
}

void write_geometry(std::string& out, std::string_view wkb, const std::string& srid) {
  write_base64(out += R"("wkb":)", wkb);
  ((out += R"(,"srid":)") += srid) += '}';
}

void write_point(std::string& out, std::string_view value) {
  const std::vector<double> place = numbers_in(value);
  if (place.size() != 2) throw Unfit(not_a_shape);
  std::string wkb = "\1";
  append_in_order<std::uint32_t>(wkb, 1, std::endian::little);
  for (const double coordinate : place) append_in_order(wkb, coordinate, std::endian::little);
  write_real(out += R"({"x":)", place[0]);
  write_real(out += R"(,"y":)", place[1]);
  write_geometry(out += ',', wkb, "null");
}

// Extended WKB starts with a byte for the byte order, 32 bits of type and flags, and then the SRID
// if a flag says so.
void write_extended_wkb(std::string& out, std::string_view value) {
  const std::string wkb = absl::HexStringToBytes({value.data(), value.size()});
  if (wkb.size() < 9) throw Unfit(not_a_shape);
  const auto word_at = [&](std::size_t start) {
    std::uint32_t word = 0;
    for (std::size_t byte = 0; byte < 4; ++byte) {
      word = word << 8 | static_cast<unsigned char>(wkb[start + (wkb[0] == 0 ? byte : 3 - byte)]);
    }
    return word;
  };
  const bool has_srid = (word_at(1) & 0x2000'0000U) != 0;
  write_geometry(out += '{', wkb, has_srid ? std::to_string(word_at(5)) : "null");
}

void write_wkt(std::string& out, std::string_view value) {
  const std::size_t open = std::min(value.find('('), value.size());
  const std::string shape = absl::AsciiStrToUpper(absl::StripAsciiWhitespace({value.data(), open}));
  constexpr std::array<std::string_view, 3> shapes{"POINT", "LINESTRING", "POLYGON"};
  const auto code =
      static_cast<std::uint32_t>(std::ranges::find(shapes, shape) - shapes.begin() + 1);
  if (code > shapes.size()) throw Unfit(not_a_shape);

  std::vector<std::vector<double>> rings;
  for (const auto ring : absl::StrSplit(std::string(value.substr(open)), ')')) {
    std::vector<double> numbers = numbers_in({ring.data(), ring.size()});
    if (!numbers.empty()) rings.push_back(std::move(numbers));
  }
  std::string wkb(1, '\0');
  const auto append_count = [&](std::size_t count) {
    append_in_order(wkb, static_cast<std::uint32_t>(count), std::endian::big);
  };
  append_count(code);
  if (shape == "POLYGON") append_count(rings.size());
  for (const std::vector<double>& ring : rings) {
    if (shape != "POINT") append_count(ring.size() / 2);
    for (const double coordinate : ring) append_in_order(wkb, coordinate, std::endian::big);
  }
  write_geometry(out += '{', wkb, "null");
}

}  // namespace

Codec point_codec() {
  Schema schema =
      named_schema("struct", "io.debezium.data.geometry.Point",
                   {required_field("x", {"double"}), required_field("y", {"double"}),
                    optional_field("wkb", {"bytes"}), optional_field("srid", {"int32"})});
  schema.doc = "Geometry (POINT)";
  return {schema, write_point, "(0,0)"};
}

Codec postgis_codec(const std::string& name) {
  return {geometry_schema(name), write_extended_wkb, "010700000000000000"};
}

Codec wkt_codec() { return {geometry_schema("Geometry"), write_wkt, "POINT(0 0)"}; }

}  // namespace rowtide::debezium
