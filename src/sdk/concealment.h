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
  // Names the mask: two that give the same values have the same name. The journal stores a digest
  // of it, so it must not change between releases. Empty if the column is left out.
  std::string mask;
  // Masks a value. The result points into `value`, `buffer`, or the function object's own state.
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
