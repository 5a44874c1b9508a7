#include "connectors/redshift/query.h"

#include <fmt/core.h>

#include "connectors/redshift/connection.h"
#include "connectors/redshift/quoting.h"
#include "sdk/sql/screening.h"

namespace rowtide::redshift {
namespace {

QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  const sql::ScreenedQuery screened = sql::screen_query(
      query.text, {.backslashes = true,
                   .dollar_quotes = true,
                   .first_words = {"select", "with", "show", "explain"},
                   .refused_words = {"into"},
                   .refused_functions = {"pg_cancel_backend", "pg_terminate_backend", "set_config",
                                         "reboot_cluster", "change_query_priority",
                                         "change_session_priority", "change_user_priority"}});
  return Connection(endpoint, stop).read_only(screened.statement, query, stop);
}

std::string sample_query(const TableName& table) {
  return fmt::format("SELECT * FROM {} LIMIT 100", quote_table(table));
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{"SQL", sample_query, run_query};
  return language;
}

}  // namespace rowtide::redshift
