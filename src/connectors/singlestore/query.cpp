#include "connectors/singlestore/query.h"

#include "clients/mysql/query.h"
#include "connectors/singlestore/dialect.h"

namespace rowtide::singlestore {
namespace {

std::string confine(mysql::Connection& connection, const Query& /*query*/, Stop stop) {
  std::string kill = kill_statement(connection, stop);
  connection.run("BEGIN", stop);  // It is never committed.
  return kill;
}

QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  // No read-only transaction stands behind the rules here, and WITH can lead up to a write.
  sql::QueryRules rules = mysql::query_rules();
  rules.refused_words.insert(rules.refused_words.end(), {"insert", "replace", "update", "delete"});
  rules.refused_functions.emplace_back("update");  // As in UPDATE (t) SET.
  return mysql::run_query(endpoint, dialect(), rules, confine, query, stop);
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{"SQL", mysql::sample_query, run_query};
  return language;
}

}  // namespace rowtide::singlestore
