#pragma once

#include <rapidcheck.h>

#include <cmath>
#include <string>
#include <vector>

#include "clients/bson/bson.h"
#include "connectors/mongodb/target/values.h"

// Each is for use inside a property.

namespace rowtide::mongodb {

template <typename Number>
Bson value_of_bits(BsonType type, Number bits) {
  std::string bytes;
  append_number(bytes, bits);
  return {type, bytes};
}

inline Bson double_of(double number) { return value_of_bits(BsonType::float64, number); }

inline Bson decimal_of(std::string_view text) {
  std::string bytes;
  return append_decimal128(bytes, text) ? Bson(BsonType::decimal128, bytes) : Bson();
}

inline std::string any_bytes(std::size_t size) {
  return *rc::gen::container<std::string>(size, rc::gen::arbitrary<char>());
}

inline std::string any_text() {
  using namespace std::string_literals;
  std::string text;
  for (const std::string& piece : *rc::gen::container<std::vector<std::string>>(
           rc::gen::element("a"s, "7"s, " "s, "\""s, "\\"s, "\n"s, "\0"s, "\x1f"s, "é"s, "😀"s))) {
    text += piece;
  }
  return text;
}

inline Bson any_scalar() {
  const auto bits = *rc::gen::arbitrary<std::int64_t>();
  switch (*rc::gen::resize(100, rc::gen::inRange(0, 14))) {
    case 0:
      return static_cast<std::int32_t>(bits);
    case 1:
      return bits;
    case 2: {
      const auto real = number_in<double>(any_bytes(sizeof(double)));
      return double_of(std::isnan(real) ? 0.1 : real);
    }
    case 3:
      return double_of(static_cast<double>(bits));
    case 4:
      return decimal_of(std::to_string(bits) + "e" + std::to_string(*rc::gen::inRange(-60, 60)));
    case 5:
      return {BsonType::object_id, any_bytes(12)};
    case 6:
      return value_of_bits(BsonType::date, bits);
    case 7:
      return value_of_bits(BsonType::timestamp, bits);
    case 8:
      return binary(uuid_subtype, any_bytes(16));
    case 9:
      return binary(*rc::gen::element<char>(0, 3, '\x80'), any_text());
    case 10:
      return bits % 2 == 0;
    case 11:
      return {*rc::gen::element(BsonType::null, BsonType::min_key, BsonType::max_key), ""};
    default:
      return any_text();
  }
}

inline Bson any_value() {
  if (*rc::gen::arbitrary<bool>()) return any_scalar();
  return document({{"b", any_scalar()}, {"a", array({any_scalar(), document({})})}});
}

}  // namespace rowtide::mongodb
