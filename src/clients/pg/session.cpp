#include "clients/pg/session.h"

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "sdk/query.h"

namespace rowtide::pg {

// Waits for one short slice at most, so that callers notice a stop.
bool Session::poll_socket(short events, Clock::time_point deadline, Stop stop) const {
  using std::chrono::milliseconds;
  throw_if_stopped(stop);
  // libpq can leave part of a TLS record of over 8 kB with OpenSSL, where poll() does not see it.
  const auto* const tls = static_cast<const SSL*>(PQsslStruct(handle(), "OpenSSL"));
  if ((events & POLLIN) != 0 && tls != nullptr && SSL_pending(tls) > 0) return true;
  const milliseconds slice = std::clamp(std::chrono::ceil<milliseconds>(deadline - Clock::now()),
                                        milliseconds(0), milliseconds(50));
  pollfd socket{.fd = PQsocket(handle()), .events = events};
  return poll(&socket, 1, static_cast<int>(slice.count())) > 0;
}

void Session::await(short events, Stop stop) {
  const Clock::time_point start = Clock::now();
  while (!poll_socket(events, start + time_limit_, stop)) require_heard_since(start);
  require(PQconsumeInput(handle()));
}

void Session::receive(Clock::time_point deadline, Stop stop) {
  while (Clock::now() < deadline && !poll_socket(POLLIN, deadline, stop)) {
  }
  require(PQconsumeInput(handle()));
}

void Session::require_heard_since(Clock::time_point heard) const {
  if (Clock::now() - heard < time_limit_) return;
  throw Error(flavour_.went_silent(fmt::format("Nothing arrived for {} ms.", time_limit_.count()),
                                   server_));
}

void Session::require(int libpq_outcome) const {
  if (libpq_outcome != 1) throw Error(flavour_.connection_lost(PQerrorMessage(handle()), server_));
}

void Session::flush(Stop stop) {
  throw_if_stopped(stop);
  int unsent = 0;
  // Reads meanwhile, or both sides could wait to write.
  while ((unsent = PQflush(handle())) == 1) await(POLLIN | POLLOUT, stop);
  require(unsent == 0 ? 1 : 0);
}

Result Session::next_result(Stop stop) {
  while (PQisBusy(handle()) != 0) await(POLLIN, stop);
  return Result(PQgetResult(handle()));
}

Result Session::last_result(Stop stop) {
  Result last;
  while (Result result = next_result(stop)) {
    const ExecStatusType status = result.status();
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      return result;
    }
    if (!last || last.status() != PGRES_FATAL_ERROR) last = std::move(result);
  }
  if (last && last.status() == PGRES_FATAL_ERROR) throw_failure(last);
  return last;
}

void Session::throw_failure(const Result& result) const {
  const auto field = [&](int code) { return result.error_field(code); };
  if (field(PG_DIAG_SQLSTATE).empty()) {
    throw Error(flavour_.connection_lost(PQresultErrorMessage(result.get()), server_));
  }
  flavour_.fail({.sqlstate = field(PG_DIAG_SQLSTATE),
                 .message = field(PG_DIAG_MESSAGE_PRIMARY),
                 .detail = field(PG_DIAG_MESSAGE_DETAIL),
                 .context = field(PG_DIAG_CONTEXT),
                 .column = field(PG_DIAG_COLUMN_NAME),
                 .routine = field(PG_DIAG_SOURCE_FUNCTION)},
                server_);
  std::unreachable();
}

// The statements of one message share a transaction, unless they end it themselves.
void Session::send(const std::string& sql, Stop stop) {
  throw_if_stopped(stop);
  const bool begins = !preamble_.empty() && is_between_transactions();
  require(PQsendQuery(handle(), begins ? (preamble_ + sql).c_str() : sql.c_str()));
  flush(stop);
}

Result Session::run(const std::string& sql, Stop stop) {
  send(sql, stop);
  return last_result(stop);
}

Result Session::run_patiently(const std::string& sql, const std::function<void()>& waiting,
                              Stop stop, std::chrono::milliseconds first_period) {
  constexpr std::chrono::milliseconds longest_period{1000};
  send(sql, stop);
  for (std::chrono::milliseconds period = first_period;; period *= 2) {
    period = std::min(period, longest_period);
    const Clock::time_point deadline = Clock::now() + period;
    while (Clock::now() < deadline) {
      if (PQisBusy(handle()) == 0) return last_result(stop);
      receive(deadline, stop);
    }
    waiting();
  }
}

void Session::visit_rows(const std::string& query, const RowVisitor& visit, Stop stop) {
  throw_if_stopped(stop);
  require(PQsendQuery(handle(), query.c_str()));
  visit_results(visit, stop);
}

void Session::visit_results(const RowVisitor& visit, Stop stop) {
  require(PQsetSingleRowMode(handle()));
  flush(stop);
  std::vector<Cell> cells;
  Result result;
  while ((result = next_result(stop)).status() == PGRES_SINGLE_TUPLE) {
    cells.clear();
    for (int field = 0; field < PQnfields(result.get()); ++field) {
      cells.push_back(result.front().cell(field));
    }
    visit(cells);
  }
  last_result(stop);
  if (result.status() != PGRES_TUPLES_OK) throw_failure(result);
}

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

Error query_error(const Result& result) {
  const std::string state = result.error_field(PG_DIAG_SQLSTATE);
  std::string cause = result.error_field(PG_DIAG_MESSAGE_PRIMARY);
  if (const std::string place = result.error_field(PG_DIAG_STATEMENT_POSITION); !place.empty()) {
    cause += ", at character " + place;
  }
  cause += fmt::format(" (SQLSTATE {})", state);
  constexpr std::string_view read_only_transaction = "25006";
  if (state == read_only_transaction) return not_read_only(cause);
  return failed_query(cause, result.error_field(PG_DIAG_MESSAGE_HINT));
}

}  // namespace

QueryResult Session::read_only(const std::string& statement, const Query& query, Stop stop,
                               std::string_view setup) {
  // The settings are made within the transaction, so they end with it.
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
  if (next.status() == PGRES_FATAL_ERROR && next.error_field(PG_DIAG_SQLSTATE).empty()) {
    throw_failure(next);
  }
  last_result(stop);
  if (next.status() == PGRES_FATAL_ERROR) throw query_error(next);
  return answer;
}

}  // namespace rowtide::pg
