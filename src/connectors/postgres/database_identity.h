#pragma once

#include <string>

#include "connector/database_identity.h"
#include "connectors/postgres/connection.h"

namespace rowtide::postgres {

DatabaseIdentity identify_database(Connection& connection, Stop stop);

// An address can come to lead to another database while older connections stay open, as when a
// name in the DNS moves. So this throws unless `connection` has reached the database with this id.
// It then retires a connection of `catalog` too, whose successor tells where the address leads.
void require_database(Connection& connection, const std::string& id, ConnectionPool& catalog,
                      Stop stop);
// The same for the database that `catalog` has reached.
void require_catalogs_database(Connection& connection, ConnectionPool& catalog, Stop stop);

}  // namespace rowtide::postgres
