#pragma once

#include <cstdint>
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

// Borrows from `rows`, which are of the open table's selection. Leaves out what its filter does.
Expected expect_rows(const OpenTable& table, Reader& reader, const Rows& rows, Stop stop);

// A second look at some rows on both sides.
struct Finding {
  std::size_t on_source = 0;  // Rows with the key.
  std::size_t on_target = 0;
  std::vector<std::string> columns;  // That differ, where each side has a row.

  bool differs() const { return on_source != on_target || on_source > 1 || !columns.empty(); }
};

// One finding for each address. `source_keys` are those of the addresses.
std::vector<Finding> recheck(const OpenTable& table, Reader& reader, const Rows& addresses,
                             const Rows& source_keys, std::span<const std::uint64_t> transactions,
                             Stop stop);

}  // namespace rowtide
