#pragma once

#include "clients/pg/connection.h"
#include "connectors/postgres/target/table_facts.h"
#include "sdk/target_catalog.h"

namespace rowtide::postgres {

// See TargetCatalog::plan(). `facts` is null if the table does not exist.
TargetPlan plan_table(Connection& connection, const TableMapping& mapping, const TableFacts* facts,
                      Stop stop);

}  // namespace rowtide::postgres
