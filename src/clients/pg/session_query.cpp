// Running a user's query.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "clients/pg/session.h"
#include "sdk/query.h"

namespace rowtide::pg {
namespace {

std::vector<QueryResult::Column> columns_of(const PGresult* result) {
  // int8, int2, int4, oid, float4, float8, numeric
  constexpr auto number_types = std::to_array<Oid>({20, 21, 23, 26, 700, 701, 1700});
  std::vector<QueryResult::Column> columns;
  for (int field = 0; field < PQnfields(result); ++field) {
    columns.push_back(
        {PQfname(result, field), std::ranges::count(number_types, PQftype(result, field)) > 0});
  }
  return columns;
}

std::string error_field(const Result& result, int code) {
  const char* const text = PQresultErrorField(result.get(), code);
  return text == nullptr ? "" : text;
}

Error query_error(const Result& result) {
  const std::string state = error_field(result, PG_DIAG_SQLSTATE);
  std::string cause = error_field(result, PG_DIAG_MESSAGE_PRIMARY);
  if (const std::string place = error_field(result, PG_DIAG_STATEMENT_POSITION); !place.empty()) {
    cause += ", at character " + place;
  }
  cause += fmt::format(" (SQLSTATE {})", state);
  constexpr std::string_view read_only_transaction = "25006";
  if (state == read_only_transaction) return not_read_only(cause);
  return failed_query(cause, error_field(result, PG_DIAG_MESSAGE_HINT));
}

}  // namespace

QueryResult Session::read_only(const std::string& statement, const Query& query, Stop stop,
                               std::string_view setup) {
  // What is set within the transaction goes with it.
  run("BEGIN READ ONLY", stop);
  run(fmt::format("{}SET statement_timeout TO {}", setup, query.time_limit.count()), stop);
  // By the extended protocol, a server takes one statement only.
  require(PQsendQueryParams(handle(), statement.c_str(), 0, nullptr, nullptr, nullptr, nullptr, 0));
  require(PQsetSingleRowMode(handle()));
  flush(stop);

  Result next = next_result(stop);
  QueryResult answer(query, columns_of(next.get()));
  std::vector<Cell> cells(answer.columns().size());
  for (; next.status() == PGRES_SINGLE_TUPLE; next = next_result(stop)) {
    for (std::size_t field = 0; field < cells.size(); ++field) {
      cells[field] = next.front().cell(static_cast<int>(field));
    }
    if (cells.empty() || !answer.add(cells)) return answer;
  }
  if (next.status() == PGRES_FATAL_ERROR && error_field(next, PG_DIAG_SQLSTATE).empty()) {
    throw_failure(next);
  }
  last_result(stop);
  if (next.status() == PGRES_FATAL_ERROR) throw query_error(next);
  return answer;
}

}  // namespace rowtide::pg
