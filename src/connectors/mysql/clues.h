#pragma once

#include <string>

#include "clients/mysql/connection.h"
#include "sdk/database_identity.h"

// See mysql::Dialect::add_clues().

namespace rowtide::mysql {

void add_mysql_clues(mysql::Connection& connection, DatabaseIdentity& identity, Stop stop);
void add_mariadb_clues(mysql::Connection& connection, const std::string& database,
                       DatabaseIdentity& identity, Stop stop);

}  // namespace rowtide::mysql
