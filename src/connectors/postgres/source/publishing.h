#pragma once

#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/names.h"

// Making a publication carry a pipeline's tables and, if Rowtide manages it, no others.
//
// Each statement locks one table, has a transaction of its own, and gives up well before the server
// would look for a deadlock. So it never makes one with the application, whatever the tables'
// number.

namespace rowtide::postgres {

// For the user to read. They include the tables that the role may not add.
std::vector<std::string> publishing_statements(Connection& connection, const SourceNames& names,
                                               std::span<const TableName> tables, Stop stop);

// See Source::publish().
bool publish_tables(Connection& connection, const SourceNames& names,
                    std::span<const TableName> tables, Stop stop);

// Has the publication that went with the pipeline's earlier slot go with the one in `names`.
void move_publication(Connection& connection, const SourceNames& names,
                      const std::string& earlier_slot, Stop stop);

}  // namespace rowtide::postgres
