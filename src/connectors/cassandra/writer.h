#pragma once

#include <memory>

#include "connectors/cassandra/batches.h"
#include "connectors/cassandra/database.h"
#include "connectors/cassandra/layout.h"
#include "sdk/target.h"

namespace rowtide::cassandra {

// Prepares its statements, and throws the client's failures if it cannot.
std::unique_ptr<Writer> make_writer(Database& database, TableLayout layout, BatchRules rules,
                                    Stop stop);

}  // namespace rowtide::cassandra
