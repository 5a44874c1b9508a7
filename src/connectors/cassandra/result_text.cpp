#include "connectors/cassandra/result_text.h"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <vector>

#include "clients/cql/wire.h"
#include "connectors/cassandra/values.h"
#include "sdk/sql/text.h"

namespace rowtide::cassandra {
namespace {

using TypeId = cql::DataType::Id;

// A blob, for what is none.
Scalar scalar_in(const cql::DataType& type) {
  using enum Scalar;
  // By the protocol's numbers. The sixth is a counter.
  constexpr std::array by_id{blob,    ascii, bigint, blob,      boolean, bigint,  decimal, float64,
                             float32, int32, text,   timestamp, uuid,    text,    varint,  timeuuid,
                             inet,    date,  time,   smallint,  tinyint, duration};
  if (type.class_name.ends_with(".DurationType")) return duration;
  const auto id = static_cast<std::size_t>(type.id);
  return id < by_id.size() ? by_id.at(id) : blob;
}

// The leading ones of the first byte count the bytes that follow, and the last bit is the sign.
std::int64_t read_vint(cql::Cursor& cursor) {
  const auto first = cursor.number<std::uint8_t>();
  const int more = std::countl_one(first);
  std::uint64_t bits = first & (0xFFU >> more);
  for (int byte = 0; byte < more; ++byte) bits = bits << 8 | cursor.number<std::uint8_t>();
  return static_cast<std::int64_t>((bits >> 1) ^ -(bits & 1));
}

std::string duration_text(cql::Cursor cursor) {
  const std::int64_t months = read_vint(cursor);
  const std::int64_t days = read_vint(cursor);
  const std::int64_t nanoseconds = read_vint(cursor);
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t seconds = nanoseconds / second;
  const auto parts =
      std::to_array<std::pair<std::int64_t, std::string_view>>({{months, "mo"},
                                                                {days, "d"},
                                                                {seconds / 3600, "h"},
                                                                {seconds / 60 % 60, "m"},
                                                                {seconds % 60, "s"},
                                                                {nanoseconds % second, "ns"}});
  std::string text;
  for (const auto& [count, unit] : parts) {
    if (count != 0) text += fmt::format("{}{}", count, unit).substr(count < 0 ? 1 : 0);
  }
  if (text.empty()) return "0s";
  return months < 0 || days < 0 || nanoseconds < 0 ? '-' + text : text;
}

std::string nanosecond_time_text(cql::Cursor cursor) {
  const auto [seconds, fraction] = std::lldiv(cursor.number<std::int64_t>(), 1'000'000'000);
  return fmt::format("{:02}:{:02}:{:02}.{:09}", seconds / 3600, seconds / 60 % 60, seconds % 60,
                     fraction);
}

std::string part_text(const cql::DataType& type, Cell part) {
  using enum Scalar;
  if (part.is_null()) return "null";
  const std::string plain = result_text(type, part.value());
  const Scalar scalar = scalar_in(type);
  const bool is_quoted = scalar == ascii || scalar == text || scalar == inet || scalar == date ||
                         scalar == time || scalar == timestamp;
  return is_quoted ? sql::enclose(plain, '\'') : plain;
}

std::string collection_text(const cql::DataType& type, cql::Cursor cursor) {
  std::vector<std::string> items;
  for (std::size_t left = cursor.count(); left > 0; --left) {
    items.push_back(part_text(type.parts.front(), cursor.bytes()));
    if (type.id == TypeId::map) items.back() += ": " + part_text(type.parts.back(), cursor.bytes());
  }
  return type.id == TypeId::list ? '[' + sql::list(items) + ']' : '{' + sql::list(items) + '}';
}

// A value lacks the fields that its type has gained since.
std::string fields_text(const cql::DataType& type, cql::Cursor cursor) {
  const std::string inside = sql::list(type.parts, [&](const cql::DataType& field) {
    const std::string value = part_text(field, cursor.at_end() ? Cell::null() : cursor.bytes());
    return type.id == TypeId::tuple ? value : field.label + ": " + value;
  });
  return type.id == TypeId::tuple ? '(' + inside + ')' : '{' + inside + '}';
}

}  // namespace

bool is_number(const cql::DataType& type) {
  const Scalar scalar = scalar_in(type);
  return scalar >= Scalar::tinyint && scalar <= Scalar::decimal;
}

std::string result_text(const cql::DataType& type, std::string_view bytes) {
  const cql::Cursor cursor(bytes);
  const Scalar scalar = scalar_in(type);
  if (bytes.empty() && scalar != Scalar::blob) return "";
  if (type.id == TypeId::user_defined || type.id == TypeId::tuple) return fields_text(type, cursor);
  if (!type.parts.empty()) return collection_text(type, cursor);
  if (scalar == Scalar::duration) return duration_text(cursor);
  if (scalar == Scalar::time) return nanosecond_time_text(cursor);
  if (scalar == Scalar::boolean) return bytes.front() == 0 ? "false" : "true";
  return value_text({scalar}, bytes);
}

}  // namespace rowtide::cassandra
