#include "connectors/postgres/target/session.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <chrono>
#include <cstdint>
#include <utility>

#include "connectors/postgres/target/destination.h"

namespace rowtide::postgres {
namespace {

// Far below the usual deadlock_timeout, after which the server looks for a victim.
constexpr const char* wait_briefly = "SET LOCAL lock_timeout = '100ms'";
constexpr int most_brief_waits = 100;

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
  if (std::exchange(holds_work_, false)) write([&] { connection_->run("COMMIT", stop); }, stop);
  return {};
}

// The pool closes a connection that comes back within a transaction, and the server rolls back.
void WriteSession::with_connection(const std::function<void()>& call, Stop stop) {
  if (!connection_) connection_ = pool_.lease(stop);
  try {
    call();
  } catch (...) {
    holds_work_ = false;
    connection_.reset();
    throw;
  }
  if (!holds_work_) connection_.reset();
}

void WriteSession::write(const std::function<void()>& call, Stop stop) {
  const auto explained = [&] {
    try {
      call();
    } catch (const ServerError& error) {
      throw Error(error.as_write_problem());
    }
  };
  with_connection(explained, stop);
}

std::string WriteSession::opening_statements(const WriteSetup& setup) const {
  const char* const usual_role = holds_work_ && acts_as_replica_ ? stop_acting_as_replica : "";
  return fmt::format("{}; {}; {}; {}; {}", holds_work_ ? "SAVEPOINT attempt" : "BEGIN", setup.lock,
                     setup.acts_as_replica ? act_as_replica : usual_role,
                     gives_way_ ? wait_briefly : "",
                     setup.calls_user_functions ? use_usual_search_path : "");
}

void WriteSession::attempt(const WriteSetup& setup, const std::function<void(Connection&)>& work,
                           Stop stop) {
  for (int tries = 1;; ++tries) {
    try {
      connection_->run(opening_statements(setup), stop);
      work(*connection_);
      break;
    } catch (const ServerError& error) {
      const bool tries_again =
          gives_way_ && error.is(sqlstate::lock_not_available) && tries < most_brief_waits;
      if (tries_again || error.blames_a_value()) {
        connection_->run(holds_work_ ? "ROLLBACK TO attempt; RELEASE attempt" : "ROLLBACK", stop);
      }
      if (!tries_again) throw;
    }
    sleep_for(std::chrono::milliseconds(5 * tries), stop);
  }
  if (std::exchange(holds_work_, true)) connection_->run("RELEASE attempt", stop);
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
