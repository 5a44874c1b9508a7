#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/rows.h"
#include "model/schema.h"

namespace rowtide {

// Orders two canonical values.
using ValueOrder = std::weak_ordering (*)(std::string_view, std::string_view);

// Null if values of the two types cannot be compared.
ValueOrder order_between(const Type& left, const Type& right);

// A `where`, or a part of one, bound to the columns of a table.
struct Condition {
  enum class Test : std::uint8_t { all, any, negation, is_null, comparison, membership };

  // The outcomes of a comparison that make it true.
  struct Outcomes {
    bool less = false;
    bool equal = false;
    bool greater = false;
  };

  Test test = Test::all;
  std::vector<Condition> parts;  // all, any, negation

  std::size_t column = 0;
  ValueOrder order = nullptr;
  Outcomes accepted;
  std::optional<std::size_t> other_column;  // Absent: it is compared with values.front().
  std::vector<std::string> values;          // Canonical, and sorted by `order`.
  bool lists_null = false;

  // True only if the condition is; as in SQL, a comparison with NULL is neither true nor false.
  bool holds_for(Row row) const;
  // Sets the flag in `used` of each column that the condition reads.
  void mark_columns(std::vector<bool>& used) const;
};

// Throws Error "mapping.bad_filter" or "mapping.unknown_column". A blank text holds for every row.
Condition parse_filter(std::string_view where, const TableName& table,
                       const std::vector<Column>& columns);

}  // namespace rowtide
