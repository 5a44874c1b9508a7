#include "clients/mysql/query.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <optional>

#include "base/stop.h"
#include "clients/mysql/cluster.h"
#include "model/canonical.h"
#include "sdk/sql/statements.h"

namespace rowtide::mysql {
namespace {

struct ResultIsFull {};

QueryResult read_result(Connection& connection, const std::string& statement, const Query& query,
                        Stop stop) {
  QueryResult result(query, {});
  std::vector<std::optional<std::string>> hex;  // For each column of bytes.
  const auto begin = [&](std::span<const Connection::Heading> headings) {
    std::vector<QueryResult::Column> columns;
    for (const Connection::Heading& heading : headings) {
      columns.push_back({std::string(heading.name), heading.spelling == Spelling::number});
      if (auto& text = hex.emplace_back(); heading.spelling == Spelling::bytes) text.emplace();
    }
    result = QueryResult(query, std::move(columns));
  };
  const auto add = [&](Row row) {
    std::vector<Cell> cells(row.begin(), row.end());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      std::optional<std::string>& text = hex[column];
      if (!text || row[column].is_null()) continue;
      text->clear();
      canonical::write_bytes(*text, row[column].value().substr(0, query.most_bytes));
      cells[column] = Cell(*text);
    }
    if (!result.add(cells)) throw ResultIsFull{};
  };
  try {
    connection.visit(statement, begin, add, stop);
  } catch (const ResultIsFull&) {  // NOLINT(bugprone-empty-catch): the result says that it is cut.
  } catch (const ServerError& error) {
    const Diagnostic& failure = error.diagnostic();
    if (ends_session(failure)) throw;
    const std::string cause = fmt::format("{} (error {})", failure.message, failure.number);
    constexpr unsigned read_only_transaction = 1792;
    throw error.is(read_only_transaction) ? not_read_only(cause) : failed_query(cause);
  }
  return result;
}

// A server goes on with a query after its client has hung up, until it has a row to send.
void kill_query(Cluster& cluster, const std::string& kill) noexcept {
  try {
    const Deadline deadline(std::chrono::seconds(10));
    const auto send = [&](Connection& connection) {
      try {
        connection.run(kill, deadline.token());
      } catch (const ServerError&) {  // NOLINT(bugprone-empty-catch): it is over, or elsewhere.
      }
    };
    cluster.on_each_host(send, deadline.token());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the server is out of reach.
  }
}

}  // namespace

sql::QueryRules query_rules() {
  return {.line_comments = {"--", "#"},
          .name_quote = '`',
          .backslashes = true,
          .dashes_need_space = true,
          .first_words = {"select", "with", "show", "explain", "describe", "desc"},
          .refused_words = {"into", "outfile", "dumpfile"},
          .refused_functions = {"load_file", "get_lock"}};
}

QueryResult run_query(const Endpoint& endpoint, const Dialect& dialect,
                      const sql::QueryRules& rules, Confine confine, const Query& query,
                      Stop stop) {
  const sql::ScreenedQuery screened = sql::screen_query(query.text, rules);
  Cluster cluster(endpoint, dialect);
  const std::unique_ptr<Connection> connection = cluster.connect(stop);
  const std::string kill = confine(*connection, query, stop);
  const absl::Cleanup end_the_work = [&] {
    if (connection->is_abandoned()) kill_query(cluster, kill);
  };
  return read_result(*connection, screened.statement, query, stop);
}

std::string sample_query(const TableName& table) { return sql::sample_query(quoting(), table); }

}  // namespace rowtide::mysql
