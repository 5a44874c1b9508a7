#include "connectors/mysql/query.h"

#include <fmt/core.h>

#include "base/random_id.h"
#include "clients/mysql/query.h"
#include "connectors/mysql/dialect.h"

namespace rowtide::mysql {
namespace {

std::string confine(mysql::Connection& connection, const Query& query, Stop stop) {
  const auto limit = query.time_limit.count();
  connection.run(&connection.dialect() == &mariadb_dialect()
                     ? fmt::format("SET max_statement_time = {} / 1000", limit)
                     : fmt::format("SET max_execution_time = {}", limit),
                 stop);
  connection.run(fmt::format("SET sql_select_limit = {}", query.most_rows + 1), stop);
  // For the session, so that it outlasts a statement that commits.
  connection.run("SET SESSION TRANSACTION READ ONLY", stop);
  // Behind a load balancer, the session's id could be another's on the server that gets the KILL.
  const std::string badge = fmt::format("'rowtide-query-{}'", random_id());
  connection.run(fmt::format("DO GET_LOCK({}, 0)", badge), stop);
  connection.run("START TRANSACTION", stop);
  return fmt::format("KILL QUERY IS_USED_LOCK({})", badge);
}

QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  sql::QueryRules rules = mysql::query_rules();
  rules.first_words.insert(rules.first_words.end(), {"values", "table"});
  rules.refused_functions.insert(rules.refused_functions.end(),
                                 {"release_lock", "release_all_locks"});
  return mysql::run_query(endpoint, mariadb_dialect(), rules, confine, query, stop);
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{"SQL", mysql::sample_query, run_query};
  return language;
}

}  // namespace rowtide::mysql
