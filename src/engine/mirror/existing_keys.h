#pragma once

#include <memory>
#include <vector>

#include "engine/lane/open_table.h"
#include "engine/verify/write_log.h"

namespace rowtide {

// Finds the keys that the target has already, for `on_duplicate_key`. One thread at a time.
class ExistingKeys {
 public:
  // It reads what is committed. A row that is among the `uncommitted` writes is the entity's own,
  // or gone, so it does not count.
  ExistingKeys(const OpenTable& table, Stop stop, const WriteLog* uncommitted = nullptr);

  // For each source key, whether the target has a row with it.
  std::vector<bool> taken(const Rows& keys, Stop stop);

  // Throws Error "row.exists" if it has any of them.
  void require_free(const Rows& keys, Stop stop);

 private:
  const OpenTable& table_;
  std::unique_ptr<Reader> reader_;
  const WriteLog* uncommitted_;
};

// The numbers, in `rows`, of the rows that are in `mapped.rows`.
std::vector<std::size_t> kept_rows(const Rows& rows, const MappedRows& mapped);

}  // namespace rowtide
