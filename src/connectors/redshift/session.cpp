#include "connectors/redshift/session.h"

#include <fmt/core.h>

namespace rowtide::redshift {

std::vector<Problem> WriteSession::commit(Stop stop) {
  if (holds_work()) write([&] { run_steps(/*commits=*/true, stop); }, stop);
  // At most once an hour, because an entity keeps each warning that differs.
  if (slowness_ && Clock::now() >= quiet_until_) {
    quiet_until_ = Clock::now() + std::chrono::hours(1);
    warn(std::move(slowness_));
  }
  finish(stop);
  ++commits_;
  conflicts_ = 0;
  contended_.clear();
  return std::exchange(warnings_, {});
}

void WriteSession::rollback(Stop stop) {
  write([&] { suspend(stop); }, stop);
  finish(stop);
}

std::chrono::milliseconds WriteSession::patient_limit() const {
  return lock_limit_.count() == 0 ? lock_limit_ : warehouse_.settings().duration("lock_timeout");
}

void WriteSession::write(const std::function<void()>& call, Stop stop) {
  const bool has_work_to_lose = is_atomic_ && holds_work();
  try {
    call();
  } catch (const UnfitRows&) {
    if (!has_work_to_lose) finish(stop);
    throw;
  } catch (const Error& error) {
    finish(stop);
    if (has_work_to_lose && error.problem().retry == Retry::without_row) {
      throw TransactionLost(error.problem());
    }
    throw;
  } catch (...) {
    uploads_.clear();  // After a stop there is no time to delete files.
    finish(stop);
    throw;
  }
}

void WriteSession::add_step(const TableName& table, Step step, Stop stop) {
  if (is_atomic_) {
    enter(table, stop);
    has_dropped_steps_ = holds_work();
    steps_.clear();
    steps_run_ = 0;
  }
  steps_.emplace_back(table, std::move(step));
  run_steps(/*commits=*/false, stop);
  if (has_dropped_steps_) drop_steps(stop);
}

// Takes an atomic session's connection, and its turn at a table. The transaction's snapshot lacks
// what others have committed since it began, so its deletes would miss those rows and leave their
// keys twice.
void WriteSession::enter(const TableName& table, Stop stop) {
  TableTurns& turns = warehouse_.turns();
  if (!connection_) {
    connection_ = warehouse_.lease_for_long(stop);
    for (const TableName& other : contended_) {
      if (auto turn = turns.take(other, patient_limit(), stop))
        turns_.emplace(other, std::move(turn));
    }
  }
  if (turns_.contains(table)) return;
  Warehouse::Turn turn = turns.take(table, patient_limit(), stop);
  if (!turn) {
    contended_.clear();
    throw TableLocked(table_is_locked(table, "Another of Rowtide's writes has it."));
  }
  turns_.emplace(table, std::move(turn));
  if (!holds_work() || !turns.was_used_since(table, began_at_)) return;
  contended_.insert(table);
  suspend(stop);
  throw TransactionLost(
      {.code = "redshift.busy",
       .summary = fmt::format("{} was written to after the transaction began.", to_string(table)),
       .fix = "Rowtide tries again.",
       .retry = Retry::with_backoff});
}

// A transaction that loses to another is run again from its first step, here or by the caller.
void WriteSession::run_steps(bool commits, Stop stop) {
  constexpr int most_tries = 5;
  for (const auto& [table, step] : steps_) {
    if (!turns_.contains(table)) turns_.emplace(table, warehouse_.take_turn(table, stop));
  }
  if (!connection_) connection_ = warehouse_.lease(stop);
  while (true) {
    try {
      return try_steps(commits, stop);
    } catch (const ServerError& error) {
      const bool tries_again = error.is_conflict() && ++conflicts_ < most_tries;
      if (tries_again || error.problem().retry == Retry::without_row) {
        connection_->run("ROLLBACK", stop);
      }
      if (!tries_again) {
        conflicts_ = 0;
        throw;
      }
      sleep_for(std::chrono::milliseconds(50 << conflicts_), stop);
      if (has_dropped_steps_) throw TransactionLost(error.problem());
    }
    steps_run_ = 0;
  }
}

void WriteSession::try_steps(bool commits, Stop stop) {
  for (; steps_run_ < steps_.size(); ++steps_run_) {
    if (connection_->is_between_transactions()) {
      began_at_ = warehouse_.turns().now();
      connection_->run("BEGIN", stop);
    }
    watch_.reset();
    steps_[steps_run_].second(*connection_, stop);
    if (watch_ && !slowness_) slowness_ = watch_->warning();
  }
  // A step that appends has committed by itself.
  if (!commits || connection_->is_between_transactions()) return;
  if (!watch_) {
    connection_->run("COMMIT", stop);
    return;
  }
  watch_->limit_lock_waits({});  // TableLocked would promise that the commit cannot land.
  watch_->run("COMMIT", stop);
  if (!slowness_) slowness_ = watch_->warning();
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
  LockWatch& started = watch_.emplace(warehouse_.endpoint(), *connection_, table);
  started.limit_lock_waits(lock_limit_);
  return started;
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
  has_dropped_steps_ = false;
  slowness_.reset();
  drop_steps(stop);
}

void WriteSession::drop_steps(Stop stop) {
  steps_.clear();
  steps_run_ = 0;
  for (Upload& upload : std::exchange(uploads_, {})) warn(upload.remove(stop));
}

}  // namespace rowtide::redshift
