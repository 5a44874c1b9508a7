#pragma once

#include <map>

#include "connectors/postgres/connection.h"

namespace rowtide::postgres {

// The tables whose rows an extension keeps elsewhere than in their own pages and log, each with the
// problem that says so. Reading one would give a part of its rows, or none of its changes.
std::map<Oid, Problem> tables_stored_elsewhere(Connection& connection, Stop stop);

}  // namespace rowtide::postgres
