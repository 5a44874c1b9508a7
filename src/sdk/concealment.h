#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/schema.h"

namespace rowtide {

// How a column's values are hidden from a target. Capture can then hide them in the same way.
struct Concealment {
  // Equal for masks that give the same values. The journal has a digest of it, so it should stay
  // the same from one release to the next. Empty if the column is left out.
  std::string mask;
  // The result points into `value`, into `buffer` or into this function.
  std::function<std::string_view(std::string_view value, std::string& buffer)> apply;
};

// A source column outside the key, as a target's own settings see it.
struct NamedColumn {
  const TableName& table;
  const Column& column;
  const std::string& field;             // Its name on the target.
  std::span<const ColumnName> aliases;  // See MappedColumn.
};

// Gives nothing for a column whose values the target needs as they are.
using Concealer = std::function<std::optional<Concealment>(const NamedColumn&)>;

}  // namespace rowtide
