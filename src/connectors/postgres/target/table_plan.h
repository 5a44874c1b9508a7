#pragma once

#include "clients/pg/connection.h"
#include "sdk/target_catalog.h"

namespace rowtide::postgres {

// See TargetCatalog::plan().
TargetPlan plan_table(Connection& connection, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::postgres
