#pragma once

#include <memory>

#include "clients/pg/connection.h"
#include "connectors/postgres/target/destination.h"
#include "sdk/table_target.h"

namespace rowtide::postgres {

// Borrows both pools. A scan's sink may use `work` while the scan holds one of `scans`.
std::unique_ptr<Reader> make_reader(ConnectionPool& work, ConnectionPool& scans,
                                    const TableMapping& mapping, const Destination& destination);

}  // namespace rowtide::postgres
