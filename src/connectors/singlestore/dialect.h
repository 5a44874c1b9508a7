#pragma once

#include "clients/mysql/dialect.h"

namespace rowtide::singlestore {

const mysql::Dialect& dialect();

// The statement by which any other session ends the query that this one is running.
std::string kill_statement(mysql::Connection& connection, Stop stop);

}  // namespace rowtide::singlestore
