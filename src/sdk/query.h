#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "model/rows.h"
#include "model/table_name.h"
#include "sdk/connector.h"

// What a connector implements so that people can run read-only queries on its system.

namespace rowtide {

// A user's query, and the limits on its answer.
struct Query {
  std::string text;  // As it was typed. UTF-8, with no NUL.
  std::size_t most_rows = 0;
  std::size_t most_bytes = 0;
  // For the server, where it can keep one. The caller also triggers the stop when it has passed.
  std::chrono::milliseconds time_limit{};
};

// The first rows of a query, with each value as text that loses nothing.
class QueryResult {
 public:
  struct Column {
    std::string name;
    bool is_number = false;
  };
  // The limit that left rows out.
  enum class Cut : std::uint8_t { none, rows, bytes };

  QueryResult(const Query& query, std::vector<Column> columns);

  // Copies the row. Once a limit is reached it returns false, and keeps neither this row nor any
  // later one.
  bool add(Row row);
  // For a server that has itself left rows out for their size.
  void cut_by_size();

  const std::vector<Column>& columns() const { return columns_; }
  const Rows& rows() const { return rows_; }
  Cut cut() const { return cut_; }

 private:
  std::vector<Column> columns_;
  Rows rows_;
  std::size_t most_rows_;
  std::size_t bytes_left_;
  Cut cut_ = Cut::none;
};

// How one system takes queries.
struct QueryLanguage {
  std::string_view name;  // "SQL"
  // A query for the first rows of a table, to start from.
  std::string (*sample)(const TableName& table) = nullptr;
  // Uses a connection of its own, and changes nothing. It refuses any text that the server could
  // not keep from making changes. However it ends, the query does not go on running on the server.
  QueryResult (*run)(const Endpoint& endpoint, const Query& query, Stop stop) = nullptr;
};

// "query.not_read_only"
Error not_read_only(std::string cause, std::string fix = "Run it with a client of your own.");
// "query.invalid": Rowtide cannot read it, and has not sent it.
Error invalid_query(std::string cause, std::string fix);
// "query.failed": the server has refused it. Without a `hint`, the fix is a general one.
Error failed_query(std::string cause, std::string hint = "");

}  // namespace rowtide
