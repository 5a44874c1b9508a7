#pragma once

#include <string>

#include "clients/mysql/connection.h"
#include "clients/mysql/dialect.h"
#include "sdk/query.h"
#include "sdk/sql/screening.h"

namespace rowtide::mysql {

// The screening rules that all the dialects share.
sql::QueryRules query_rules();

// Readies a new session for the query. Returns the statement by which another session ends it.
using Confine = std::string (*)(Connection& connection, const Query& query, Stop stop);

// As QueryLanguage::run.
QueryResult run_query(const Endpoint& endpoint, const Dialect& dialect,
                      const sql::QueryRules& rules, Confine confine, const Query& query, Stop stop);

std::string sample_query(const TableName& table);

}  // namespace rowtide::mysql
