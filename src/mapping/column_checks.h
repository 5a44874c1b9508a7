#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mapping/convert.h"
#include "mapping/mapping.h"

namespace rowtide {

// What decides whether one column's mapping is sound.
struct ColumnCase {
  std::string label;  // For messages: public.orders.note
  const ColumnRule& rule;
  const Column* source;  // Null for a constant.
  const MappedColumn& target;
  bool is_key = false;
  // The target judges for itself whether a coarser time can merge two keys. It keeps a key's exact
  // text apart from the column, or its plan fails.
  bool target_judges_key_times = false;
};

// A warning for each loss, and a failure for each thing that rules the mapping out.
// `conversion` is absent if there can be none.
std::vector<Check> check_column(const ColumnCase& column,
                                const std::optional<Conversion>& conversion);

}  // namespace rowtide
