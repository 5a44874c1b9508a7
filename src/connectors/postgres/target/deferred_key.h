#pragma once

#include <string_view>

#include "connectors/postgres/catalog.h"
#include "sdk/table_mapping.h"

// A new table's primary key is quicker to build after its rows are loaded. Until then a constraint
// that checks nothing marks the table, so that the next process to open it knows to build the key.

namespace rowtide::postgres {

// Later releases must keep this name, to finish the tables that earlier ones began.
inline constexpr std::string_view deferral_mark = "rowtide_key_pending";

// Does nothing to a table that has rows, or whose key might not be possible to build afterwards.
void defer_primary_key(Connection& connection, const TableMapping& mapping, Stop stop);

// Keeps one row of each key. Does nothing unless the key is deferred.
void build_deferred_key(Connection& connection, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::postgres
