#pragma once

#include <cstddef>
#include <optional>

#include "connectors/redshift/destination.h"
#include "connectors/redshift/warehouse.h"
#include "sdk/target.h"

namespace rowtide::redshift {

// Makes room in one of the table's text columns for `bytes`, the longest value that `batch` has for
// it, and notes the column's width in `table`. Returns a warning if it had to alter the table.
// Throws UnfitRows if it cannot.
std::optional<Problem> widen(Warehouse& warehouse, Destination& table, std::size_t column,
                             std::size_t bytes, const WriteBatch& batch, Stop stop);

}  // namespace rowtide::redshift
