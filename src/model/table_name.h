#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace rowtide {

// Exact names, with no quoting. The schema is empty on systems that have none.
struct TableName {
  std::string schema;
  std::string name;

  auto operator<=>(const TableName&) const = default;
};

// As users type it: public.orders, or public."Order Notes". One-to-one. Not for use in queries.
std::string to_string(const TableName& table);

// A table in a list for users to choose from. Its sizes are estimates, and absent where they are
// costly to get.
struct ListedTable {
  TableName name;
  std::optional<std::uint64_t> rows;
  std::optional<std::uint64_t> bytes;
  bool is_keyless = false;  // On a source, its TableSchema::key is empty.
};

}  // namespace rowtide
