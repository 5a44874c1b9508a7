#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "model/table_name.h"

namespace rowtide {

// Says that a table's data was kept from a target under some name, and so must stay kept from it
// under any other. It only points at the rule, so it holds no salt.
struct Restriction {
  enum class Kind : std::uint8_t {
    column,         // The entry for `origin` masked or skipped the column.
    target_column,  // A target's own settings hid the column.
    filter,         // The entry for `origin` had a `where`.
    exclusion,      // A wildcard excluded `origin`.
  };

  Kind kind = Kind::column;
  TableName origin;    // The name that the rule was for.
  std::string target;  // Of a column or a filter.
  std::string rule;    // The column, as the rule named it.
  // The column in this table. The id is 0 while the table has no such column.
  int column_id = 0;
  std::string column;
  bool is_of_partition = false;  // It came with a partition, so the other parts are free of it.

  auto operator<=>(const Restriction&) const = default;
};

// A source table as it was last seen.
struct KnownTable {
  std::string identity;  // Revision::identity.
  TableName name;
  std::vector<std::string> columns;
  std::vector<Restriction> restrictions;  // Sorted.
  bool holds_documents = false;
  bool is_gone = false;  // It may still exist, under a name that nothing follows.

  bool operator==(const KnownTable&) const = default;
};

}  // namespace rowtide
