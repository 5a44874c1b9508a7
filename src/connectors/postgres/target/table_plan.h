#pragma once

#include "connectors/postgres/connection.h"
#include "sdk/target.h"

namespace rowtide::postgres {

// See Target::plan().
TargetPlan plan_table(Connection& connection, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::postgres
