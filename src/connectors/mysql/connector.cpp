#include "connectors/mysql/connector.h"

#include <fmt/core.h>

#include "base/random_id.h"
#include "clients/mysql/query.h"
#include "clients/mysql/settings.h"
#include "clients/mysql/target/wire_target.h"
#include "connectors/mysql/dialect.h"
#include "sdk/query.h"

namespace rowtide::mysql {
namespace {

std::string confine(Connection& connection, const Query& query, Stop stop) {
  const auto limit = query.time_limit.count();
  connection.run(&connection.dialect() == &mariadb_dialect()
                     ? fmt::format("SET max_statement_time = {} / 1000", limit)
                     : fmt::format("SET max_execution_time = {}", limit),
                 stop);
  connection.run(fmt::format("SET sql_select_limit = {}", query.most_rows + 1), stop);
  // This is set for the session, so that it outlasts a statement that commits.
  connection.run("SET SESSION TRANSACTION READ ONLY", stop);
  // The session is found by a named lock, because behind a load balancer its id could belong to
  // another session on the server that gets the KILL.
  const std::string tag = fmt::format("'rowtide-query-{}'", random_id());
  connection.run(fmt::format("DO GET_LOCK({}, 0)", tag), stop);
  connection.run("START TRANSACTION", stop);
  return fmt::format("KILL QUERY IS_USED_LOCK({})", tag);
}

QueryResult run_screened(const Endpoint& endpoint, const Query& query, Stop stop) {
  sql::QueryRules rules = query_rules();
  rules.first_words.insert(rules.first_words.end(), {"values", "table"});
  rules.refused_functions.insert(rules.refused_functions.end(),
                                 {"release_lock", "release_all_locks"});
  return run_query(endpoint, mariadb_dialect(), rules, confine, query, stop);
}

constexpr QueryLanguage query_language{"SQL", sample_query, run_screened};

}  // namespace

Connector connector() {
  return {.name = "mysql",
          .title = "MySQL or MariaDB",
          .schemes = {"mysql", "mariadb"},
          .target_settings = target_settings(),
          .table_settings = table_settings(),
          .make_target =
              [](const TargetOptions& options) { return make_target(options, mariadb_dialect()); },
          .queries = &query_language,
          .profile = profile()};
}

}  // namespace rowtide::mysql
