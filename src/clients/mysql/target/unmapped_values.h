#pragma once

#include <string>
#include <vector>

#include "clients/mysql/target/session.h"
#include "clients/mysql/target/statements.h"

namespace rowtide::mysql {

// Mapped rows that are about to replace those with their keys, with what must not be lost by that.
struct Replacements {
  std::vector<std::string> unmapped;  // The table's other columns that can be written.
  // Those that the table has, each with one more cell: the values of `unmapped`, as SQL.
  Rows existing;
  Rows others;  // Those that have nothing to keep.
};

// Locks the rows that it reads until the open transaction ends. Borrows from `rows`.
Replacements read_unmapped_values(WriteSession& session, const Destination& table, const Rows& rows,
                                  StatementLimit limit, Stop stop);

}  // namespace rowtide::mysql
