#pragma once

#include <optional>

#include "clients/pg/connection.h"
#include "sdk/table_reader.h"

namespace rowtide::postgres {

// See TableReader::generate(). The server evaluates each column's own expression over the logged
// values, and reads no table.
std::optional<Rows> generate_columns(Connection& connection, const Selection& selection,
                                     const Rows& rows, Stop stop);

}  // namespace rowtide::postgres
