#include "connectors/redshift/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "connectors/redshift/quoting.h"
#include "model/canonical.h"
#include "sdk/sql/json.h"

namespace rowtide::redshift {
namespace {

constexpr sql::JsonLimits super_limits{
    .depth = 1000, .string_bytes = longest_varchar, .takes_nul = false};

bool is_finite_number(std::string_view value) {
  return !value.ends_with('N') && !value.ends_with('y');  // NaN, Infinity
}

Encoded encode_text(std::string_view value, const ColumnType& type) {
  if (value.size() > longest_varchar) return {.refusal = "is longer than 65,535 bytes"};
  if (value.contains('\0')) return {.refusal = "has a NUL character"};
  if (type.padded && std::ranges::any_of(value, [](unsigned char c) { return c > 127; })) {
    return {.refusal = "is not ASCII, as a char column must be"};
  }
  return {.value = value, .needs_insert = value == null_marker};
}

// COPY reads an empty field as NULL.
Encoded encode_bytes(std::string_view value, const ColumnType& type) {
  if (canonical::bytes_size(value) > type.bytes) return {.refusal = "is too long for its column"};
  value.remove_prefix(std::min<std::size_t>(2, value.size()));
  return {.value = value, .needs_insert = value.empty()};
}

// COPY is only known to read years of four digits, and none BC.
Encoded encode_moment(std::string_view value) {
  constexpr std::string_view last_year = "294276";
  if (value.ends_with("infinity")) return {.refusal = "is an infinite date or time"};
  const std::string_view year = value.substr(0, value.find('-'));
  if (std::pair(year.size(), year) > std::pair(last_year.size(), last_year)) {
    return {.refusal = "is past the year 294276"};
  }
  return {.value = value, .needs_insert = year.size() > 4 || value.ends_with("BC")};
}

Encoded encode_super(std::string_view json) {
  if (sql::normal_json(json, super_limits)) return {json};
  return {.refusal =
              "is not JSON that SUPER keeps: it repeats a key, nests over 1,000 deep, or "
              "has a NUL, a string over 65,535 bytes or a number that a double rounds"};
}

template <typename Float>
std::string_view stored_float(std::string_view value, std::string& scratch) {
  Float number = 0;
  const bool is_read = std::from_chars(value.begin(), value.end(), number).ec == std::errc();
  return is_read && std::isfinite(number) ? scratch = fmt::format("{}", number) : value;
}

std::string_view without_final(std::string_view value, char filler) {
  return value.substr(0, value.find_last_not_of(filler) + 1);
}

// The server pads fractions: 12.50, and 04:05:06.50+00.
std::string_view without_padded_fraction(std::string_view value, std::string& scratch) {
  const std::size_t point = value.find('.');
  if (point == std::string_view::npos) return value;
  const std::size_t end = std::min(value.find_first_of("+ ", point), value.size());
  const std::string_view number = without_final(without_final(value.substr(0, end), '0'), '.');
  return scratch = fmt::format("{}{}", number, value.substr(end));
}

}  // namespace

Field::Field(const MappedColumn& column)
    : name(column.name),
      type(parse_type(column.type.name)),
      given(column.value_type->kind),
      is_given_arrays(column.value_type->array) {}

Encoded Field::encode(std::string_view value, std::string& scratch) const {
  switch (type.kind) {
    case Kind::text:
      return encode_text(value, type);
    case Kind::bytes:
      return encode_bytes(value, type);
    case Kind::decimal:
      return is_finite_number(value) ? Encoded{value} : Encoded{.refusal = "is NaN or infinite"};
    case Kind::float32:
    case Kind::float64:
      return {.value = value, .needs_insert = !is_finite_number(value)};
    case Kind::time:
      return {.value = value, .needs_insert = value.starts_with("24")};
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamptz:
      return encode_moment(value);
    case Kind::json:
      if (!is_given_arrays) return encode_super(value);
      scratch.clear();
      if (sql::write_json_array(scratch, value, given)) return encode_super(scratch);
      return {.refusal = "is not an array"};
    case Kind::other:
      // Only INSERT is sure to read the types that are not known here.
      return {value, encode_text(value, type).refusal, true};
    default:
      return {value};
  }
}

void Field::write_csv(std::string& out, std::string_view encoded) const {
  if (type.kind != Kind::text && type.kind != Kind::json) {
    out += encoded;
    return;
  }
  out += '"';
  for (std::size_t at = 0; (at = encoded.find('"')) != std::string_view::npos;) {
    out.append(encoded.substr(0, at + 1)).push_back('"');
    encoded.remove_prefix(at + 1);
  }
  out.append(encoded).push_back('"');
}

void Field::write_csv_null(std::string& out) const {
  if (type.kind == Kind::text) out += null_marker;
}

std::string Field::sql_value(std::string_view encoded) const {
  if (type.kind == Kind::bytes) return fmt::format("FROM_HEX({})", literal(encoded));
  if (type.kind == Kind::json) return fmt::format("JSON_PARSE({})", literal(encoded));
  return literal(encoded);
}

// A real prints with eight digits at most, and needs nine.
std::string Field::selection() const {
  if (type.kind != Kind::float32) return quote(name);
  return fmt::format("CAST({} AS double precision)", quote(name));
}

std::string_view Field::stored_form(std::string_view value, std::string& scratch) const {
  switch (type.kind) {
    case Kind::boolean:
      return value.substr(0, 1);
    case Kind::float32:
      return stored_float<float>(value, scratch);
    case Kind::float64:
      return stored_float<double>(value, scratch);
    case Kind::text:
      return type.padded ? without_final(value, ' ') : value;
    case Kind::bytes:
      return scratch = fmt::format("\\x{}", value);
    case Kind::decimal:
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamptz:
      return without_padded_fraction(value, scratch);
    case Kind::json:
      return scratch = sql::normal_json(value, super_limits).value_or(std::string(value));
    default:
      return value;
  }
}

}  // namespace rowtide::redshift
