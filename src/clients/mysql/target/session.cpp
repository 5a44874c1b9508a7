#include "clients/mysql/target/session.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <chrono>
#include <utility>

#include "clients/mysql/dialect.h"

namespace rowtide::mysql {
namespace {

std::string badge_of(std::string_view owner) { return "rowtide:" + entity_digest(owner); }

std::vector<std::string> wearers_of(Connection& connection, const std::string& badge, Stop stop) {
  std::vector<std::string> sessions;
  for (const Row row : connection.query(connection.dialect().wearers_query(badge), stop)) {
    for (const Cell id : row) {
      if (id.has_value()) sessions.push_back(std::to_string(std::stoull(std::string(id.value()))));
    }
  }
  return sessions;
}

// A user may always end its own sessions. Any other is waited out.
void end_session(Connection& connection, const std::string& id, Stop stop) {
  try {
    connection.run("KILL CONNECTION " + id, stop);
  } catch (const ServerError& error) {
    if (!error.is(error_number::no_such_session) && !error.is(error_number::not_own_session)) throw;
  }
}

}  // namespace

std::string entity_digest(std::string_view owner) {
  return fmt::format("{:016x}", XXH3_64bits(owner.data(), owner.size()));
}

WriteSession::WriteSession(Connection& connection, const std::string& badge,
                           std::span<const std::string> columns, std::stop_token stop)
    : connection_(connection),
      label_(fmt::format("/* {} */ ", badge)),
      columns_(columns),
      stop_(std::move(stop)) {}

void WriteSession::with(Cluster& cluster, const std::string& owner,
                        std::span<const std::string> columns,
                        const std::function<void(WriteSession&)>& work, Stop stop) {
  const Cluster::Lease connection = cluster.lease(stop);
  const Dialect& dialect = connection->dialect();
  const std::string badge = badge_of(owner);
  WriteSession session(*connection, badge, columns, stop);
  try {
    dialect.wear(*connection, badge, stop);
    try {
      work(session);
    } catch (const Error& error) {
      if (error.problem().retry != Retry::without_row) throw;
      session.run("ROLLBACK");
      dialect.take_off(*connection, stop);
      throw;
    }
    dialect.take_off(*connection, stop);
  } catch (const std::exception& failure) {
    // The next connection may also find a better host.
    if (problem_of(failure).retry != Retry::without_row) connection->abandon();
    throw;
  }
}

Connection::Outcome WriteSession::discreetly(
    const std::function<Connection::Outcome()>& send) const {
  try {
    return send();
  } catch (const ServerError& error) {
    throw ServerError(error.diagnostic(), write_problem(error.diagnostic(), columns_));
  }
}

void WriteSession::require_no_warning(Connection::Outcome outcome) const {
  if (outcome.warnings == 0) return;
  const std::vector<Diagnostic> warnings = connection_.warnings(stop_);
  for (const Diagnostic& warning : warnings) {
    if (!is_harmless(warning)) throw ServerError(warning, write_problem(warning, columns_));
  }
  if (warnings.size() < outcome.warnings) {
    throw Error(refused_value("", "draws a warning that the server does not show"));
  }
}

std::uint64_t WriteSession::run(std::string_view statement) {
  return discreetly([&] { return connection_.run(std::string(label_).append(statement), stop_); })
      .rows;
}

void WriteSession::put(std::string_view statement) {
  require_no_warning(
      discreetly([&] { return connection_.run(std::string(label_).append(statement), stop_); }));
}

void WriteSession::put_prepared(const std::string& statement, const Rows& parameters,
                                std::span<const Spelling> spellings) {
  require_no_warning(discreetly(
      [&] { return connection_.run_prepared(label_ + statement, parameters, spellings, stop_); }));
}

// With LOCAL, a server may turn any error into a warning and skip the row.
void WriteSession::load(std::string_view statement, std::string_view file, std::size_t rows) {
  const Connection::Outcome outcome = discreetly(
      [&] { return connection_.load(std::string(label_).append(statement), file, stop_); });
  require_no_warning(outcome);
  if (outcome.rows == rows) return;
  Problem skipped = refused_value("", "makes the server skip its row");
  skipped.conflict = true;  // The likeliest reason.
  throw ServerError({}, std::move(skipped));
}

void WriteSession::transact(const std::function<void()>& work) {
  run("BEGIN");
  work();
  run("COMMIT");
}

void fence_sessions(Cluster& cluster, const std::string& owner, Stop stop) {
  using namespace std::chrono_literals;
  const std::string badge = badge_of(owner);
  const auto limit = cluster.endpoint().settings.duration("query_timeout");
  const auto clear_host = [&](Connection& connection) {
    const auto start = std::chrono::steady_clock::now();
    for (;; sleep_for(50ms, stop)) {
      const std::vector<std::string> sessions = wearers_of(connection, badge, stop);
      if (sessions.empty()) return;
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited < 1s) continue;
      for (const std::string& id : sessions) end_session(connection, id, stop);
      if (waited < 1s + limit) continue;
      throw Error({.code = "mysql.busy",
                   .summary = "An earlier write to this table has not ended.",
                   .cause = fmt::format("It is in the server's session {}.", sessions.front()),
                   .fix = "Wait for it to roll back, or end it with KILL.",
                   .retry = Retry::with_backoff});
    }
  };
  cluster.on_each_host(clear_host, stop);
}

}  // namespace rowtide::mysql
