#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/lane/open_table.h"
#include "model/change.h"
#include "state/store/records.h"

namespace rowtide {

// A table's columns as a layout of the log had them, in the layout's order. A column that has been
// renamed since has its present name.
std::vector<Column> logged_columns(const Layout& layout, const OpenTable& table,
                                   const SavedSchema& saved, Stop stop);

// Applies the entity's rules to a version of its table that had these columns. Throws NeedsResync
// if they do not fit it.
Mapping map_logged_columns(std::vector<Column> columns, const OpenTable& table,
                           const SavedSchema& saved, Stop stop);

}  // namespace rowtide
