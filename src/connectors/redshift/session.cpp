#include "connectors/redshift/session.h"

#include <fmt/core.h>

#include "sdk/sql/text.h"

namespace rowtide::redshift {

LockWatch::LockWatch(const Endpoint& endpoint, Connection& connection, const TableName& table,
                     const char* limit)
    : endpoint_(endpoint), connection_(connection), table_(table), limit_(limit) {}

Result LockWatch::run(const std::string& statement, Stop stop) {
  const auto waiting = [&] {
    const bool is_over = is_past(limit_);
    if (!locks_ && (is_over || is_past("slow_commit_warning"))) locks_ = find_locks(stop);
    if (!is_over) return;
    throw Error({.code = "redshift.busy",
                 .summary = fmt::format("Redshift did not finish with {} within {}.",
                                        to_string(table_), limit_),
                 .cause = *locks_,
                 .fix = "Rowtide tries again. If a session keeps a lock, end it with "
                        "pg_terminate_backend(pid).",
                 .retry = Retry::with_backoff});
  };
  throw_if_stopped(stop);
  return connection_.run_patiently(statement, waiting, stop);
}

std::optional<Problem> LockWatch::warning() const {
  if (!is_past("slow_commit_warning")) return std::nullopt;
  const std::chrono::duration<double> taken = Clock::now() - start_;
  return Problem{.code = "redshift.slow_commit",
                 .summary = fmt::format("Applying a batch to {} took {:.1f} s.", to_string(table_),
                                        taken.count()),
                 .cause = locks_.value_or(""),
                 .fix =
                     "Look for long transactions on the table, and for a busy commit queue. A "
                     "longer commit_interval makes fewer commits."};
}

bool LockWatch::is_past(const char* setting) const {
  return Clock::now() - start_ > endpoint_.settings.duration(setting);
}

// Opens a connection of its own, since those of the pool may all be waiting.
std::string LockWatch::find_locks(Stop stop) const {
  if (!endpoint_.settings.flag("lock_diagnostics")) return {};
  try {
    Connection connection(endpoint_, stop);
    const std::string query = fmt::format(
        "SELECT pid, txn_owner, granted, lock_mode, txn_start FROM svv_transactions "
        "WHERE relation = {} ORDER BY txn_start LIMIT {}",
        find_table(connection, table_, stop).value_or(CatalogTable{}).id,
        endpoint_.settings.integer("lock_diagnostics_rows"));
    const auto describe = [](Record lock) {
      return fmt::format("pid {} of {} {} {} since {}", lock.text(0), lock.text(1),
                         lock.flag(2) ? "holds" : "waits for", lock.text(3), lock.text(4));
    };
    const std::string locks = sql::list(connection.run(query, stop), describe, "; ");
    return locks.empty() ? "No session had a lock on the table."
                         : pg::on_one_line(fmt::format("Locks on the table: {}.", locks));
  } catch (const Error& error) {
    return "The locks could not be read: " + error.problem().cause;
  }
}

std::vector<Problem> WriteSession::commit(Stop stop) {
  if (holds_work()) write([&] { run_steps(/*commits=*/true, stop); }, stop);
  // At most once an hour, because an entity keeps each warning that differs.
  if (auto slow = watch_ ? watch_->warning() : std::nullopt; slow && Clock::now() >= quiet_until_) {
    quiet_until_ = Clock::now() + std::chrono::hours(1);
    warn(std::move(slow));
  }
  finish(stop);
  return std::exchange(warnings_, {});
}

void WriteSession::write(const std::function<void()>& call, Stop stop) {
  try {
    call();
  } catch (const Error&) {
    finish(stop);
    throw;
  } catch (...) {
    uploads_.clear();  // After a stop there is no time to delete files.
    finish(stop);
    throw;
  }
}

void WriteSession::add_step(const TableName& table, Step step, Stop stop) {
  steps_.emplace_back(table, std::move(step));
  run_steps(/*commits=*/false, stop);
}

// A transaction that loses to another is run again from its first step.
void WriteSession::run_steps(bool commits, Stop stop) {
  constexpr int most_tries = 5;
  for (const auto& [table, step] : steps_) {
    if (!turns_.contains(table)) turns_.emplace(table, warehouse_.take_turn(table, stop));
  }
  if (!connection_) connection_ = warehouse_.lease(stop);
  for (int tries = 1;; ++tries) {
    try {
      for (; steps_run_ < steps_.size(); ++steps_run_) {
        if (connection_->is_between_transactions()) connection_->run("BEGIN", stop);
        watch_.reset();
        steps_[steps_run_].second(*connection_, stop);
      }
      // A step that appends has committed by itself.
      if (!commits || connection_->is_between_transactions()) return;
      watch_ ? watch_->run("COMMIT", stop) : connection_->run("COMMIT", stop);
      return;
    } catch (const ServerError& error) {
      const bool tries_again = error.is_conflict() && tries < most_tries;
      if (tries_again || error.problem().retry == Retry::without_row) {
        connection_->run("ROLLBACK", stop);
      }
      if (!tries_again) throw;
    }
    steps_run_ = 0;
    sleep_for(std::chrono::milliseconds(50 << tries), stop);
  }
}

void WriteSession::suspend(Stop stop) {
  if (connection_) connection_->run("ROLLBACK", stop);
  release();
}

std::optional<CatalogTable> WriteSession::look_up(const TableName& table, Stop stop) {
  return connection_ ? read_table(*connection_, table, stop)
                     : read_table(*warehouse_.lease(stop), table, stop);
}

LockWatch& WriteSession::watch(const TableName& table) {
  return watch_.emplace(warehouse_.endpoint(), *connection_, table);
}

Upload& WriteSession::new_upload(const std::string& folder) {
  return uploads_.emplace_back(*warehouse_.bucket(), folder);
}

void WriteSession::warn(std::optional<Problem> warning) {
  if (warning) warnings_.push_back(std::move(*warning));
}

// The pool closes a connection that comes back within a transaction, and the server rolls back.
void WriteSession::release() {
  watch_.reset();
  connection_.reset();
  turns_.clear();
  steps_run_ = 0;
}

void WriteSession::finish(Stop stop) {
  release();
  steps_.clear();
  for (Upload& upload : std::exchange(uploads_, {})) warn(upload.remove(stop));
}

}  // namespace rowtide::redshift
