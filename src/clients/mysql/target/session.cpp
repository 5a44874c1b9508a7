#include "clients/mysql/target/session.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace rowtide::mysql {
namespace {

std::string tag_of(std::string_view owner) { return "rowtide:" + sql::entity_digest(owner); }

std::vector<std::string> tagged_sessions(Connection& connection, const std::string& tag,
                                         Stop stop) {
  std::vector<std::string> sessions;
  for (const Row row : connection.query(connection.dialect().tagged_sessions_query(tag), stop)) {
    for (const Cell id : row) {
      if (id.has_value()) sessions.push_back(std::to_string(std::stoull(std::string(id.value()))));
    }
  }
  return sessions;
}

// A user needs no grant to end its own sessions. Another user's session is waited for.
void end_session(Connection& connection, const std::string& id, Stop stop) {
  try {
    connection.run("KILL CONNECTION " + id, stop);
  } catch (const ServerError& error) {
    if (!error.is(error_number::no_such_session) && !error.is(error_number::not_own_session)) throw;
  }
}

bool is_server_error(const std::exception& failure, unsigned number) {
  const auto* error = dynamic_cast<const ServerError*>(&failure);
  return error != nullptr && error->is(number);
}

// Fails if the server has rolled back the whole transaction, as it does after a deadlock.
bool return_to_savepoint(TaggedConnection& connection) {
  try {
    connection.run("ROLLBACK TO SAVEPOINT attempt");
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TaggedConnection::TaggedConnection(Connection& connection, const std::string& tag,
                                   std::span<const std::string> columns, std::stop_token stop)
    : connection_(connection),
      label_(fmt::format("/* {} */ ", tag)),
      columns_(columns),
      stop_(std::move(stop)) {}

Connection::Outcome TaggedConnection::without_values(
    const std::function<Connection::Outcome()>& send) const {
  try {
    return send();
  } catch (const ServerError& error) {
    throw ServerError(error.diagnostic(), write_problem(error.diagnostic(), columns_));
  }
}

void TaggedConnection::require_no_warning(Connection::Outcome outcome) const {
  if (outcome.warnings == 0) return;
  const std::vector<Diagnostic> warnings = connection_.warnings(stop_);
  for (const Diagnostic& warning : warnings) {
    if (!is_harmless(warning)) throw ServerError(warning, write_problem(warning, columns_));
  }
  if (warnings.size() < outcome.warnings) {
    throw Error(refused_value("", "draws a warning that the server does not show"));
  }
}

std::uint64_t TaggedConnection::run(std::string_view statement) {
  return without_values(
             [&] { return connection_.run(std::string(label_).append(statement), stop_); })
      .rows;
}

std::uint64_t TaggedConnection::put(std::string_view statement) {
  const Connection::Outcome outcome =
      without_values([&] { return connection_.run(std::string(label_).append(statement), stop_); });
  require_no_warning(outcome);
  return outcome.rows;
}

void TaggedConnection::put_prepared(const std::string& statement, const Rows& parameters,
                                    std::span<const Spelling> spellings) {
  require_no_warning(without_values(
      [&] { return connection_.run_prepared(label_ + statement, parameters, spellings, stop_); }));
}

// With LOCAL, a server may turn any error into a warning and skip the row.
void TaggedConnection::load(std::string_view statement, std::string_view file, std::size_t rows) {
  const Connection::Outcome outcome = without_values(
      [&] { return connection_.load(std::string(label_).append(statement), file, stop_); });
  require_no_warning(outcome);
  if (outcome.rows == rows) return;
  Problem skipped = refused_value("", "makes the server skip its row");
  skipped.conflict = true;  // The likeliest reason.
  throw ServerError({}, std::move(skipped));
}

// COMMIT is sent only once all else has been answered, so a write that is given up cannot land.
std::vector<Problem> WriteSession::commit(Stop stop) {
  if (connection_) {
    TaggedConnection tagged(*connection_, tags_.back(), {}, stop);
    try {
      if (holds_work_) tagged.run("COMMIT");
      if (after_commit_) after_commit_(tagged);
      give_back(stop);
    } catch (const std::exception& failure) {
      drop_after(failure, stop);
      throw;
    }
  }
  return std::exchange(warnings_, {});
}

void WriteSession::rollback(Stop stop) {
  if (!connection_) return abandon();
  absl::Cleanup on_failure = [this] { abandon(); };
  connection_->run("ROLLBACK", stop);
  give_back(stop);
  std::move(on_failure).Cancel();
}

void WriteSession::write(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::exception& failure) {
    if (!is_atomic_ || problem_of(failure).retry != Retry::without_row) abandon();
    throw;
  }
}

void WriteSession::attempt(const std::string& owner, std::span<const std::string> columns,
                           const Work& work, Stop stop) {
  if (!connection_) connection_ = is_atomic_ ? cluster_.lease_for_long(stop) : cluster_.lease(stop);
  const std::string tag = tag_of(owner);
  TaggedConnection tagged(*connection_, tag, columns, stop);
  const bool has_earlier_work = holds_work_;
  bool has_savepoint = false;
  try {
    connection_->limit_lock_waits(lock_wait_, stop);
    if (std::ranges::count(tags_, tag) == 0) {
      connection_->dialect().tag_session(*connection_, tag, stop);
      tags_.push_back(tag);
    }
    if (has_earlier_work && can_undo()) {
      tagged.run("SAVEPOINT attempt");
      has_savepoint = true;
    }
    work(tagged);
  } catch (const Error& error) {
    ++lock_epoch_;
    if (lock_wait_.count() > 0 && is_server_error(error, error_number::lock_wait_timeout)) {
      rollback(stop);
      throw TableLocked(error.problems());
    }
    if (has_savepoint && return_to_savepoint(tagged)) throw;
    drop_after(error, stop);
    if (!has_earlier_work) throw;
    const bool can_be_replayed = error.problem().retry == Retry::without_row ||
                                 is_server_error(error, error_number::deadlock);
    if (is_atomic_ && can_be_replayed) throw TransactionLost(error.problems());
    throw Error(error.problems());
  }
}

void WriteSession::begin(TaggedConnection& connection) {
  if (!std::exchange(holds_work_, true)) connection.run("BEGIN");
}

EntityTurns::State& WriteSession::take_turn(const std::string& owner, Stop stop) {
  EntityTurns::Turn& turn = held_turns_[owner];
  if (!turn) turn = turns_.take(owner, stop);
  return *turn;
}

void WriteSession::warn(Problem warning) {
  if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(std::move(warning));
}

// The connection is kept only if a row was at fault. Otherwise the next may find a better host.
void WriteSession::drop_after(const std::exception& failure, Stop stop) {
  problem_of(failure).retry == Retry::without_row ? rollback(stop) : abandon();
}

void WriteSession::give_back(Stop stop) {
  connection_->dialect().untag_session(*connection_, stop);
  connection_.reset();
  abandon();
}

// Hanging up makes the server roll back and drop the tags.
void WriteSession::abandon() noexcept {
  if (connection_) connection_->abandon();
  connection_.reset();
  held_turns_.clear();
  tags_.clear();
  ++lock_epoch_;
  holds_work_ = false;
  after_commit_ = nullptr;
}

void fence_sessions(Cluster& cluster, const std::string& owner, Stop stop) {
  using namespace std::chrono_literals;
  const std::string tag = tag_of(owner);
  const auto limit = cluster.endpoint().settings.duration("query_timeout");
  const auto clear_host = [&](Connection& connection) {
    const auto start = std::chrono::steady_clock::now();
    for (;; sleep_for(50ms, stop)) {
      const std::vector<std::string> sessions = tagged_sessions(connection, tag, stop);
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
