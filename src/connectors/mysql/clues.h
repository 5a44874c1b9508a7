#pragma once

#include <string>

#include "connector/database_identity.h"
#include "connectors/mysql_wire/connection.h"

// See mysql_wire::Dialect::add_clues().

namespace rowtide::mysql {

void add_mysql_clues(mysql_wire::Connection& connection, DatabaseIdentity& identity, Stop stop);
void add_mariadb_clues(mysql_wire::Connection& connection, const std::string& database,
                       DatabaseIdentity& identity, Stop stop);

}  // namespace rowtide::mysql
