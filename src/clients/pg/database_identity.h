#pragma once

#include <string>

#include "clients/pg/connection.h"
#include "sdk/database_identity.h"

namespace rowtide::postgres {

DatabaseIdentity identify_database(Connection& connection, Stop stop);

// Throws unless `connection` has reached the database with this id.
void require_database(Connection& connection, const std::string& id, Stop stop);

// As AddressWatch::admit(), for a replication connection beside those of `pool`.
void admit_replication(Connection& replication, AddressWatch& address, ConnectionPool& pool,
                       Stop stop);

}  // namespace rowtide::postgres
