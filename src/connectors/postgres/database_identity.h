#pragma once

#include "connector/database_identity.h"
#include "connectors/postgres/connection.h"

namespace rowtide::postgres {

DatabaseIdentity identify_database(Connection& connection, Stop stop);

}  // namespace rowtide::postgres
