#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/lane/open_table.h"

namespace rowtide {

// Source rows as the target should store them.
struct Expected {
  Rows stored;        // A row that the mapping refuses has cells that no stored row equals.
  Rows source_keys;   // One for each of `stored`.
  Rows unfit_keys;    // Source keys that the target cannot hold, so that they have no address.
  MappedRows mapped;  // What `stored` may borrow from.
};

// Borrows from `rows`, which have the open table's selection. Leaves out the rows that its filter
// rejects.
Expected expect_rows(const OpenTable& table, Reader& reader, const Rows& rows, Stop stop);

// How one row compares when both sides are read again.
struct Finding {
  std::size_t on_source = 0;  // Rows with the key.
  std::size_t on_target = 0;
  std::vector<std::string> columns;  // The columns that differ, if each side has one row.

  bool differs() const { return on_source != on_target || on_source > 1 || !columns.empty(); }
};

// Reads rows again on both sides, and returns a finding for each address. `source_keys` has the key
// of each address.
std::vector<Finding> recheck(const OpenTable& table, Reader& reader, const Rows& addresses,
                             const Rows& source_keys, std::span<const std::uint64_t> transactions,
                             Stop stop);

}  // namespace rowtide
