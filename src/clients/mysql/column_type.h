#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sdk/table_mapping.h"

namespace rowtide::mysql {

// A column's type, as DDL and information_schema spell it.
struct ColumnType {
  // Numbers come first, and dates and times are together.
  enum class Form : std::uint8_t {
    integer,
    decimal,
    float32,
    float64,
    bit,
    text,
    enumeration,
    json,
    bytes,
    date,
    time,
    datetime,
    other,  // Only the server can read its values.
  };

  std::string name;  // In one spelling: "int" for INTEGER(11). Not safe in DDL if Form::other.
  Form form = Form::other;
  Type holds;

  // Limits that `holds` cannot express.
  bool is_narrow = false;  // An integer or bit, from `least` to `greatest`.
  std::int64_t least = 0;
  std::uint64_t greatest = 0;
  std::optional<std::size_t> most_bytes;
  bool is_fixed = false;  // CHAR and BINARY.
  bool is_large = false;  // TEXT, BLOB and JSON, which no index holds whole.
  std::vector<std::string> labels;

  bool has_collation() const { return form == Form::text || form == Form::enumeration; }
};

// Gives Form::other for what it does not know.
ColumnType parse_type(std::string_view spelled);

TargetType target_type(const ColumnType& type);

// The most exact type for these values.
ColumnType type_for(const Type& source);

}  // namespace rowtide::mysql
