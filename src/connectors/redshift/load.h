#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "connectors/redshift/statements.h"
#include "sdk/table_target.h"

namespace rowtide::redshift {

// A batch in the form that fills a staging table.
struct Load {
  Staging staging;  // With no name yet. Its text columns are as wide as they must be.
  std::vector<std::string> files;  // Gzipped CSV, for COPY.
  std::size_t rows_in_files = 0;
  std::vector<std::string> value_lists;  // The other rows, each list for one INSERT.
  bool has_puts = false;
  bool has_deletes = false;
  // For each of the destination's fields, the longest value that is put.
  std::vector<std::size_t> longest;

  bool empty() const { return files.empty() && value_lists.empty(); }
};

// Spreads the rows over at most `files` files. With none, all go by INSERT.
//
// Throws UnfitRows for values that no width of their column could hold. A delete of such a key or
// row is left out, since no row has it.
Load encode_load(const Destination& table, const WriteBatch& batch, std::size_t files);

std::string gzipped(std::string_view bytes);

}  // namespace rowtide::redshift
