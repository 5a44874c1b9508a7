#pragma once

#include "connectors/mongodb/database.h"
#include "sdk/database_identity.h"

namespace rowtide::mongodb {

// Whether or not the database exists. Every member of a replica set gives the same.
DatabaseIdentity identify_database(const Database& database, Connection& connection, Stop stop);

}  // namespace rowtide::mongodb
