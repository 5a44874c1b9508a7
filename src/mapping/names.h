#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "model/schema.h"

namespace rowtide {

// The index of the name that equals `typed`, or else of the only one that does so in another letter
// case. A name typed between double quotes must match exactly.
std::optional<std::size_t> match_name(std::string_view typed, std::span<const std::string> names);

std::vector<std::string> column_names(const std::vector<Column>& columns);

// The problem for a column name that match_name() did not find. `used_in` is the setting that has
// the name.
Problem unknown_column(std::string_view typed, std::string_view used_in, const TableName& table,
                       std::span<const std::string> names);
// The warning for a rule about a field that no document has had yet.
Problem absent_field(std::string_view typed, const TableName& table,
                     std::span<const std::string> names);

}  // namespace rowtide
