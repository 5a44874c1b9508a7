#pragma once

#include <memory>

#include "connectors/postgres/connection.h"
#include "sdk/target.h"

namespace rowtide::postgres {

// Borrows both pools. A scan's sink may use `work` while the scan holds one of `scans`.
std::unique_ptr<Reader> make_reader(ConnectionPool& work, ConnectionPool& scans,
                                    const TableMapping& mapping, Stop stop);

}  // namespace rowtide::postgres
