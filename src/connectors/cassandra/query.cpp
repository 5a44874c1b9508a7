#include "connectors/cassandra/query.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "connectors/cassandra/database.h"
#include "connectors/cassandra/result_text.h"
#include "connectors/cassandra/statements.h"
#include "sdk/sql/screening.h"

namespace rowtide::cassandra {
namespace {

// Returns whether there is room for more.
bool add_page(QueryResult& result, const cql::Response& page) {
  if (page.columns.size() != result.columns().size()) {
    throw failed_query("The table's columns changed between two pages.", "Run it again.");
  }
  std::vector<std::string> texts(page.columns.size());
  std::vector<Cell> cells(page.columns.size());
  for (const Row row : page.rows) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (row[column].has_value()) {
        texts[column] = result_text(page.columns[column], row[column].value());
      }
      cells[column] = row[column].has_value() ? Cell(texts[column]) : Cell::null();
    }
    if (!result.add(cells)) return false;
  }
  return true;
}

// The protocol has no way to cancel. But a node works only on the page that it was asked for.
QueryResult read_result(Database& database, const std::string& statement, const Query& query,
                        Stop stop) {
  constexpr std::size_t rows_in_a_page = 200;
  const auto connection = database.cluster().connection(stop);
  const std::string& keyspace = database.endpoint().database;
  if (!keyspace.empty()) connection->run("USE " + cql::quote_name(keyspace), {}, stop);

  cql::Parameters parameters{
      .consistency = database.consistency(),
      .page_size = static_cast<std::int32_t>(std::min(query.most_rows + 1, rows_in_a_page))};
  cql::Response page = connection->run(statement, parameters, stop);
  std::vector<QueryResult::Column> columns;
  for (const cql::DataType& type : page.columns) columns.push_back({type.label, is_number(type)});
  QueryResult result(query, std::move(columns));
  while (add_page(result, page) && !page.paging_state.empty()) {
    parameters.paging_state = page.paging_state;
    page = connection->run(statement, parameters, stop);
  }
  return result;
}

QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  // In CQL, the first word tells all: no SELECT can write.
  const sql::ScreenedQuery screened =
      sql::screen_query(query.text, {.line_comments = {"--", "//"},
                                     .dollar_quotes = true,
                                     .first_words = {"select", "describe", "desc"}});
  Database database(endpoint);
  try {
    return read_result(database, screened.statement, query, stop);
  } catch (const cql::Failure& failure) {
    const bool is_from_the_node = failure.fault() > cql::Fault::login;
    if (is_from_the_node) throw failed_query(failure.what());
    throw Error(problem_for(failure, endpoint, {.schema = endpoint.database}));
  }
}

std::string sample_query(const TableName& table) {
  return fmt::format("SELECT * FROM {} LIMIT 100", quote_table(table));
}

}  // namespace

const QueryLanguage& query_language() {
  static constexpr QueryLanguage language{"CQL", sample_query, run_query};
  return language;
}

}  // namespace rowtide::cassandra
