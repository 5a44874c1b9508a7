#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "sdk/table_mapping.h"

namespace rowtide::redshift {

inline constexpr std::size_t longest_varchar = 65'535;
inline constexpr std::size_t longest_varbyte = 16'777'216;

// One of Redshift's column types, with its limits.
struct ColumnType {
  std::string name;         // In one spelling for each type, fit for DDL.
  Kind kind = Kind::other;  // SUPER is json.
  std::size_t bytes = 0;    // The most that text or bytes can have.
  bool padded = false;
  std::optional<int> precision;
  std::optional<int> scale;

  bool is_varchar() const { return kind == Kind::text && !padded; }
};

ColumnType varchar(std::size_t bytes);

// From any of Redshift's spellings. What is not a valid type known here has Kind::other.
ColumnType parse_type(const std::string& spelled);

ColumnType type_for(const Type& source);

// A varchar that `grows` holds any text as far as mapping knows, so that the writer gets to see it.
TargetType target_type(const ColumnType& type, bool grows);

}  // namespace rowtide::redshift
