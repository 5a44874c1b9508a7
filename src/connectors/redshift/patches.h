#pragma once

#include <cstddef>
#include <vector>

#include "connectors/redshift/statements.h"
#include "sdk/table_target.h"

namespace rowtide::redshift {

// Rows that lack the same columns, as a batch for a table that has only the others.
struct PatchGroup {
  std::vector<std::size_t> columns;  // The whole table's column for each of `table.fields`.
  Destination table;
  WriteBatch batch;
};

// Sorts rows by which of their cells are `unchanged`, as no key cell is. Borrows from `rows`.
std::vector<PatchGroup> group_patches(const Destination& table, const Rows& rows);

}  // namespace rowtide::redshift
