#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "connectors/redshift/connection.h"
#include "sdk/table_target.h"

namespace rowtide::redshift {

// Runs statements that may wait for a table's lock, and finds out who holds the lock if they wait
// long. Its clock starts when it is made. Borrows the endpoint and the connection.
class LockWatch {
 public:
  // `limit` names the setting that limits the total time of the statements.
  LockWatch(const Endpoint& endpoint, Connection& connection, TableName table,
            const char* limit = "query_timeout");

  // Later statements throw TableLocked if they are found waiting for a lock after this long.
  // Zero is no limit.
  void limit_lock_waits(std::chrono::milliseconds limit) { lock_limit_ = limit; }

  Result run(const std::string& statement, Stop stop);

  // A warning if the statements have taken longer than `slow_commit_warning`.
  std::optional<Problem> warning() const;

 private:
  bool is_past(const char* setting) const;
  bool waits_for_lock(Stop stop);
  std::string find_locks(Stop stop);
  Connection& observer(Stop stop);

  const Endpoint& endpoint_;
  Connection& connection_;
  TableName table_;
  const char* limit_;
  std::chrono::milliseconds lock_limit_{};
  Clock::time_point start_ = Clock::now();
  std::optional<std::string> locks_;
  std::optional<Connection> observer_;
};

// `holders` says who has the table.
Problem table_is_locked(const TableName& table, std::string holders);

}  // namespace rowtide::redshift
