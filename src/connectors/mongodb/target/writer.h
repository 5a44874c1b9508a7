#pragma once

#include <memory>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/collection.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {

// Writes the rows of a table that has a key. Each write is durable when it returns.
std::unique_ptr<TableWriter> make_keyed_writer(const Collection& collection,
                                               const TableMapping& mapping, const Server& server);

}  // namespace rowtide::mongodb
