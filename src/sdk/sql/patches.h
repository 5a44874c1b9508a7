#pragma once

#include <vector>

#include "model/rows.h"
#include "sdk/sql/dialect.h"

namespace rowtide::sql {

// Rows that one UPDATE can write, and their table with just the columns that they have values for.
struct PatchGroup {
  Table table;
  Rows rows;
};

// Groups rows by which of their cells are `unchanged`, and borrows from them. No key cell is.
std::vector<PatchGroup> group_patches(const Table& table, const Rows& rows);

}  // namespace rowtide::sql
