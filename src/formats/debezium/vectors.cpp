#include <absl/strings/str_split.h>

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include "formats/debezium/codec.h"
#include "formats/debezium/java.h"
#include "model/numbers.h"

namespace rowtide::debezium {
namespace {

std::vector<std::string> elements_of(std::string_view vector) {
  return absl::StrSplit(std::string(vector), absl::ByAnyChar("[]{},:/ "), absl::SkipEmpty());
}

std::uint64_t bits_of(const std::string& number, const std::string& element) {
  if (element == "f32") {
    return std::bit_cast<std::uint32_t>(readable(canonical::read_number<float>(number)));
  }
  if (element == "f64") {
    return std::bit_cast<std::uint64_t>(readable(canonical::read_number<double>(number)));
  }
  return static_cast<std::uint64_t>(readable(canonical::read_number<std::int64_t>(number)));
}

void write_sparse_vector(std::string& out, std::string_view value) {
  const std::vector<std::string> numbers = elements_of(value);
  if (numbers.size() % 2 != 1) throw Unfit("is not a sparse vector");
  write_integer(out += R"({"dimensions":)",
                readable(canonical::read_number<std::int16_t>(numbers.back())));
  // A map whose keys are not strings is a list of pairs.
  out += R"(,"vector":[)";
  for (std::size_t at = 0; at + 1 < numbers.size(); at += 2) {
    write_integer(out += at == 0 ? "[" : ",[",
                  readable(canonical::read_number<std::int16_t>(numbers[at])));
    write_real(out += ',', readable(canonical::read_number<double>(numbers[at + 1])));
    out += ']';
  }
  out += "]}";
}

}  // namespace

Codec vector_codec(Codec element, std::string name) {
  Schema schema = name.empty() ? Schema{"array"} : named_schema("array", std::move(name));
  schema.members = {element.schema};
  const auto write = [write_element = std::move(element.write)](std::string& out,
                                                                std::string_view value) {
    out += '[';
    for (const std::string& number : elements_of(value)) {
      if (out.back() != '[') out += ',';
      write_element(out, number);
    }
    out += ']';
  };
  return {schema, write, "[]"};
}

Codec packed_vector_codec(const std::string& element, const Modes& modes) {
  const int width = canonical::read_number<int>(element.substr(1)).value_or(0);
  const auto write = [=, mode = modes.binary](std::string& out, std::string_view value) {
    std::string bytes;
    for (const std::string& number : elements_of(value)) {
      const std::uint64_t bits = bits_of(number, element);
      for (int shift = 0; shift < width; shift += 8) bytes += static_cast<char>(bits >> shift);
    }
    write_binary(out, bytes, mode);
  };
  return {binary_codec(modes).schema, write, "[]"};
}

Codec sparse_vector_codec() {
  Schema schema = named_schema("struct", "io.debezium.data.SparseDoubleVector",
                               {required_field("dimensions", {"int16"}),
                                required_field("vector", {"map", {{"int16"}, {"double"}}})});
  schema.doc = "Sparse double vector";
  return {schema, write_sparse_vector, "{}/0"};
}

}  // namespace rowtide::debezium
