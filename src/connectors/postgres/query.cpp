#include "connectors/postgres/query.h"

#include <fmt/core.h>

#include <algorithm>

#include "clients/pg/connection.h"
#include "connectors/postgres/dialect.h"
#include "sdk/sql/screening.h"
#include "sdk/sql/statements.h"

namespace rowtide::postgres {
namespace {

// A read-only transaction lets a function drop a slot, end a session or write a file, and no
// rollback undoes that. The catalog marks all such functions as volatile. The first pattern adds
// functions that run a text as a query, and the second exempts volatile ones that only read.
constexpr const char* acting_functions = R"(
  SELECT DISTINCT lower(proname) FROM pg_proc
  WHERE (provolatile = 'v' OR proname ~ '^(crosstab\d?|connectby|xpath_table)$')
    AND prokind <> 'p'
    AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype, 'tsm_handler'::regtype)
    AND proname !~ '(?x)^(
      random | random_normal | gen_random_uuid | uuidv\d | clock_timestamp | timeofday |
      pg_sleep(_for|_until)? | pg_(database|indexes|relation|table|tablespace|total_relation)_size |
      pg_current_wal_(flush_|insert_)?lsn | pg_last_wal_(receive|replay)_lsn | pg_is_in_recovery |
      pg_last_xact_replay_timestamp | pg_blocking_pids | pg_partition_(tree|ancestors) |
      pg_sequence_last_value | pg_stat_statements | pg_xact_status | current_query)$')";

void refuse_acting_functions(Connection& connection, const std::set<std::string>& callees,
                             Stop stop) {
  constexpr std::size_t longest_name = 63;  // The server cuts a longer one.
  const Result functions = connection.run(acting_functions, stop);
  for (const Record record : functions) {
    const std::string name = record.text(0);
    const auto is_it = [&](const std::string& one) { return one.substr(0, longest_name) == name; };
    if (std::ranges::none_of(callees, is_it)) continue;
    throw not_read_only(
        fmt::format("It names the function {}, which may act even in a read-only transaction.",
                    name),
        "If that is a function of yours that only reads, declare it STABLE. If you mean a column, "
        "leave out the table's name before it.");
  }
}

QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  // EXPLAIN ANALYZE would make a table in a read-only transaction, by either of the refused words.
  const sql::ScreenedQuery screened = sql::screen_query(
      query.text, {.dollar_quotes = true,
                   .first_words = {"select", "with", "values", "table", "show", "explain"},
                   .refused_words = {"into", "create"}});
  Connection connection(endpoint, Connection::Mode::sql, stop);
  refuse_acting_functions(connection, screened.callees, stop);
  return connection.read_only(screened.statement, query, stop,
                              "RESET search_path; RESET row_security; RESET random_page_cost; ");
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{
      "SQL", [](const TableName& table) { return sql::sample_query(dialect(), table); }, run_query};
  return language;
}

}  // namespace rowtide::postgres
