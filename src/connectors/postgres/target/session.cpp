#include "connectors/postgres/target/session.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <chrono>
#include <cstdint>
#include <utility>

#include "connectors/postgres/target/foreign_keys.h"

namespace rowtide::postgres {
namespace {

// Far below the usual deadlock_timeout, after which the server looks for a victim.
constexpr const char* wait_briefly = "SET LOCAL lock_timeout = '100ms'; ";
constexpr int most_brief_waits = 100;

constexpr std::string_view out_of_memory = "53200";

// Users write their functions for the search path that a role usually has. It stays for the rest of
// the transaction, because a deferred trigger runs only at COMMIT.
constexpr const char* use_usual_search_path = "SET LOCAL search_path TO DEFAULT";
constexpr const char* stop_acting_as_replica = "SET LOCAL session_replication_role TO DEFAULT";

// Later releases must compute the same id, to fence the writes of earlier ones.
std::uint64_t lock_id(std::string_view owner) {
  return XXH3_64bits(owner.data(), owner.size()) >> 1;
}

// Ends only the sessions of Rowtide's own role, which needs no grant. Any other is waited for.
void end_holders(Connection& connection, std::string_view owner, Stop stop) {
  connection.query(
      R"(SELECT pg_terminate_backend(l.pid) FROM pg_locks l JOIN pg_stat_activity a USING (pid)
         WHERE l.locktype = 'advisory' AND l.objsubid = 1
           AND (l.classid::int8 << 32 | l.objid::int8) = $1::text::int8 AND l.granted
           AND a.datname = current_database() AND a.usename = session_user)",
      {std::to_string(lock_id(owner))}, stop);
}

}  // namespace

// COMMIT is sent only once all else has been answered, so a write that is given up cannot land.
std::vector<Problem> WriteSession::commit(Stop stop) {
  if (!std::exchange(holds_work_, false)) return {};
  const auto send = [&] {
    try {
      connection_->run("COMMIT", stop);
    } catch (const ServerError& error) {
      Problem problem = problem_of(error);
      if (!terms_.is_atomic || problem.retry == Retry::with_backoff) throw;
      problem.retry = Retry::with_backoff;
      if (std::exchange(checks_at_once_, true)) throw Error(std::move(problem));
      throw TransactionLost(std::move(problem));
    }
  };
  write(send, stop);
  checks_at_once_ = false;
  return {};
}

void WriteSession::rollback(Stop stop) {
  const absl::Cleanup drop = [this] { drop_transaction(); };
  if (connection_ && !connection_->is_between_transactions()) connection_->run("ROLLBACK", stop);
}

// The pool closes a connection that comes back within a transaction, and the server rolls back.
void WriteSession::drop_transaction() {
  holds_work_ = false;
  connection_.reset();
}

void WriteSession::write(const std::function<void()>& call, Stop stop) {
  if (!connection_)
    connection_ =
        terms_.is_atomic && terms_.shares_pool ? pool_.lease_for_long(stop) : pool_.lease(stop);
  try {
    call();
  } catch (const ServerError& error) {
    fail(error, stop);
  } catch (...) {
    drop_transaction();
    throw;
  }
  if (!holds_work_) connection_.reset();
}

void WriteSession::fail(const ServerError& error, Stop stop) {
  if (error.is(sqlstate::lock_not_available) && lock_wait_.count() > 0) {
    rollback(stop);
    throw TableLocked(problem_of(error));
  }
  if (!terms_.is_atomic || !holds_work_ || !error.blames_a_value()) drop_transaction();
  throw Error(problem_of(error));
}

Problem WriteSession::problem_of(const ServerError& error) const {
  Problem problem = error.as_write_problem();
  if (terms_.may_keep_foreign_keys && breaks_foreign_key(error)) {
    problem.conflict = true;
    problem.fix =
        "Correct the rows on the target, or let Rowtide switch its foreign keys off: grant the "
        "role SET ON PARAMETER session_replication_role, and start again.";
  }
  if (terms_.is_atomic && error.is(out_of_memory) && problem.cause.contains("shared memory")) {
    problem.fix =
        "A transaction holds a few locks for each table that it writes. Raise "
        "max_locks_per_transaction on the target, or set `atomicity: table`.";
  }
  return problem;
}

// All of it goes in one message, so a write costs one round trip beside those of its rows.
std::string WriteSession::opening_statements(const WriteSetup& setup) const {
  std::string statements = "BEGIN; ";
  if (holds_work_) {
    statements = has_savepoint_ ? "RELEASE attempt; SAVEPOINT attempt; " : "SAVEPOINT attempt; ";
  } else if (terms_.gives_way) {
    statements += wait_briefly;
  } else if (lock_wait_.count() > 0) {
    statements += fmt::format("SET LOCAL lock_timeout = {}; ", lock_wait_.count());
  }
  if (checks_at_once_ && !holds_work_) statements += "SET CONSTRAINTS ALL IMMEDIATE; ";
  if (!checks_at_once_ && setup.defers_constraints) statements += "SET CONSTRAINTS ALL DEFERRED; ";
  statements += setup.lock;
  if (setup.acts_as_replica != (holds_work_ && acts_as_replica_))
    statements +=
        fmt::format("; {}", setup.acts_as_replica ? act_as_replica : stop_acting_as_replica);
  if (setup.calls_user_functions) statements += fmt::format("; {}", use_usual_search_path);
  return statements;
}

void WriteSession::attempt(const WriteSetup& setup, const std::function<void(Connection&)>& work,
                           Stop stop) {
  const auto open_and_work = [&](const std::string& opening) {
    connection_->run(opening, stop);
    work(*connection_);
  };
  open_and_attempt(setup, open_and_work, stop);
}

void WriteSession::attempt_copy(const WriteSetup& setup, const std::string& destination,
                                const Rows& rows, Stop stop) {
  const auto copy = [&](const std::string& opening) {
    connection_->copy_in(opening, destination, rows, stop);
  };
  open_and_attempt(setup, copy, stop);
}

void WriteSession::open_and_attempt(const WriteSetup& setup,
                                    const std::function<void(const std::string&)>& work,
                                    Stop stop) {
  const Clock::time_point began = Clock::now();
  for (int tries = 1;; ++tries) {
    try {
      work(opening_statements(setup));
      break;
    } catch (const ServerError& error) {
      const bool may_wait =
          lock_wait_.count() > 0 ? Clock::now() - began < lock_wait_ : tries < most_brief_waits;
      const bool tries_again =
          terms_.gives_way && error.is(sqlstate::lock_not_available) && may_wait;
      if (tries_again || error.blames_a_value()) {
        connection_->run(holds_work_ ? "ROLLBACK TO attempt; RELEASE attempt" : "ROLLBACK", stop);
        has_savepoint_ = false;
      }
      if (!tries_again) throw;
    }
    sleep_for(std::chrono::milliseconds(5 * tries), stop);
  }
  has_savepoint_ = std::exchange(holds_work_, true);
  acts_as_replica_ = setup.acts_as_replica;
}

std::string lock_statement(std::string_view owner, bool exclusive) {
  return fmt::format("SELECT pg_advisory_xact_lock{}({})", exclusive ? "" : "_shared",
                     lock_id(owner));
}

void fence_writers(Connection& connection, std::string_view owner, Stop stop) {
  const std::string lock = lock_statement(owner, /*exclusive=*/true);
  try {
    connection.run("SET LOCAL lock_timeout = '3s'; " + lock, stop);
  } catch (const ServerError& error) {
    if (!error.is(sqlstate::lock_not_available)) throw;
    end_holders(connection, owner, stop);
    connection.run(lock, stop);
  }
}

}  // namespace rowtide::postgres
