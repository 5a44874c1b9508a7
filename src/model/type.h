#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/table_name.h"

namespace rowtide {

// A logical type. Each has one canonical encoding, UTF-8 text that loses nothing, shown beside it.
// Dates and timestamps may also end in " BC", have longer years, or be "infinity" or "-infinity".
enum class Kind : std::uint8_t {
  boolean,      // t, f
  int16,        // -12
  int32,        // -12
  int64,        // -12
  float32,      // The shortest form that reads back the same: 1.5, 1e+30, -0, NaN, -Infinity
  float64,      // As float32.
  decimal,      // Never an exponent, trailing zeros kept: -12.50, NaN, Infinity
  text,         // Itself.
  bytes,        // \x00ff
  date,         // 2024-02-03
  time,         // 23:59:59.5, up to 24:00:00
  timestamp,    // 2024-02-03 04:05:06.789
  timestamptz,  // Always in UTC: 2024-02-03 04:05:06.789+00
  uuid,         // Lower case, with hyphens.
  json,         // The source's own text.
  other,        // The source's own text: intervals, ranges, composites, addresses and so on.
};

std::string_view to_string(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

// A type that the source's users defined, with what a target of the same system needs to make it.
struct UserType {
  enum class Form : std::uint8_t { enumeration, domain, composite, range, extension };

  TableName name;
  Form form = Form::enumeration;
  // In order: an enumeration's labels, or else the source system's own SQL for a domain's base
  // type, each of a composite's fields, or a range's options; or the name of the extension.
  std::vector<std::string> parts;

  bool operator==(const UserType&) const = default;
};

// A column's type. An absent length, precision or scale means that there is no limit.
struct Type {
  Kind kind = Kind::text;
  // An array of `kind`, encoded as {1,NULL,"a b"}, {{1},{2}} or [0:1]={1,2}.
  bool array = false;
  std::optional<int> length;     // text: characters. bytes: bytes.
  std::optional<int> precision;  // decimal: digits in all.
  std::optional<int> scale;      // decimal, time, timestamp, timestamptz: digits after the point.
  bool padded = false;           // text: filled with spaces to `length`.

  // The type as the source names it, so that a target of the same system can keep it exactly.
  std::string system;                // The connector's name; empty for a type that Rowtide made.
  std::string native;                // In that system's SQL, quoted: numeric(12,2), public.mood[]
  std::vector<UserType> user_types;  // What `native` needs, each after those it depends on.

  bool operator==(const Type&) const = default;
};

// The native name if there is one, or else the logical one: text(20), int32[].
std::string to_string(const Type& type);

}  // namespace rowtide
