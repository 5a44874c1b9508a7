#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "base/shared.h"
#include "model/schema.h"
#include "model/table_name.h"
#include "model/type.h"
#include "sdk/settings.h"

namespace rowtide {

// A target's type for one column.
struct TargetType {
  std::string name;  // In the target's own words, fit for its DDL.
  // The values that it holds exactly. Mapping compares this with the source's type to declare
  // losses, and refuses values beyond its range or length before a writer sees them.
  Type holds;
  // Anything else that the user should know beforehand, which `holds` cannot express.
  Shared<Problem> caveat;
};

// One column of a target table, and where its values come from.
struct MappedColumn {
  std::string name;
  Shared<Type> value_type = Type{};  // Of the cells that a writer gets.
  TargetType type;
  bool nullable = true;
  Shared<Column> source;   // Absent for a constant.
  bool is_masked = false;  // By the entity's rules.
  // Earlier names of the source column, under which the target's settings hid its values.
  std::vector<ColumnName> aliases;
};

// All that a target needs to know about one entity.
struct TableMapping {
  // A column that has the same value in each of the entity's rows.
  struct Constant {
    std::size_t column = 0;
    std::string value;
  };

  std::string owner;  // Names the pipeline and the entity, the same in every run.
  TableName source_table;
  TableName table;
  std::vector<MappedColumn> columns;  // The order of a row's cells.
  std::vector<std::size_t> key;       // Indexes into `columns`; the order of a key's cells.
  // Where entities share the table: the constants that mark this entity's rows. Truncates and scans
  // touch only those rows.
  std::vector<Constant> scope;
  // Other entities fill the table's children (see TargetTable), so their rows are not this one's.
  bool omits_children = false;
  bool is_reloaded = false;  // See Mapping::is_reloaded.
  Settings settings;         // Connector::table_settings.
  // What create() leaves on a table that it makes, so that the entity knows the table again when
  // its state is lost. Up to 64 lower-case letters, digits and dots. Empty: it leaves none.
  std::string signature;

  std::vector<std::string> key_names() const {
    std::vector<std::string> names;
    names.reserve(key.size());
    for (const std::size_t column : key) names.push_back(columns[column].name);
    return names;
  }
};

inline constexpr std::string_view signature_prefix = "Made by Rowtide: ";

inline std::string signed_comment(std::string_view signature) {
  return std::string(signature_prefix).append(signature);
}

// The signature in a table's comment, or nothing. People may have added text before it, or after a
// space.
inline std::string signature_in(std::string_view comment) {
  const std::size_t start = comment.find(signature_prefix);
  if (start == std::string_view::npos) return {};
  comment.remove_prefix(start + signature_prefix.size());
  return std::string(comment.substr(0, comment.find_first_of(" \t\r\n")));
}

}  // namespace rowtide
