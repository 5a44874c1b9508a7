#pragma once

#include "model/type.h"

namespace rowtide {

constexpr bool is_integer(Kind kind) {
  return kind == Kind::int16 || kind == Kind::int32 || kind == Kind::int64;
}
constexpr bool is_float(Kind kind) { return kind == Kind::float32 || kind == Kind::float64; }
constexpr bool is_number(Kind kind) {
  return is_integer(kind) || is_float(kind) || kind == Kind::decimal;
}
constexpr bool is_timestamp(Kind kind) {
  return kind == Kind::timestamp || kind == Kind::timestamptz;
}
constexpr bool has_date(Kind kind) { return kind == Kind::date || is_timestamp(kind); }
constexpr bool has_time(Kind kind) { return kind == Kind::time || is_timestamp(kind); }

// The bounds of an integer kind, in the canonical encoding.
struct IntegerRange {
  std::string_view least;
  std::string_view greatest;
};

constexpr IntegerRange range_of(Kind integer) {
  if (integer == Kind::int16) return {"-32768", "32767"};
  if (integer == Kind::int32) return {"-2147483648", "2147483647"};
  return {"-9223372036854775808", "9223372036854775807"};
}

}  // namespace rowtide
