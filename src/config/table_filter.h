#pragma once

#include "base/pattern.h"
#include "model/table_name.h"

namespace rowtide {

struct NameFilter {
  PatternList include;  // Empty: every name.
  PatternList exclude;

  bool admits(std::string_view name) const {
    return (include.empty() || include.matches(name)) && !exclude.matches(name);
  }
  bool operator==(const NameFilter&) const = default;
};

// Narrows a wildcard.
struct TableFilter {
  NameFilter schemas;
  NameFilter tables;  // Of schema.table, with no quotes.

  bool admits(const TableName& table) const {
    return schemas.admits(table.schema) && tables.admits(table.schema + '.' + table.name);
  }
  bool operator==(const TableFilter&) const = default;
};

}  // namespace rowtide
