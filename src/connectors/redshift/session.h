#pragma once

#include <chrono>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/upload.h"
#include "connectors/redshift/warehouse.h"
#include "sdk/table_target.h"

namespace rowtide::redshift {

// Runs statements that may wait for a table's lock, and finds out who holds the lock if they wait
// long. Its clock starts when it is made. Borrows all that it is given.
class LockWatch {
 public:
  // `limit` names the setting that limits the total time of the statements.
  LockWatch(const Endpoint& endpoint, Connection& connection, const TableName& table,
            const char* limit = "query_timeout");

  Result run(const std::string& statement, Stop stop);

  // A warning if the statements have taken longer than `slow_commit_warning`.
  std::optional<Problem> warning() const;

 private:
  bool is_past(const char* setting) const;
  std::string find_locks(Stop stop) const;

  const Endpoint& endpoint_;
  Connection& connection_;
  const TableName& table_;
  const char* limit_;
  Clock::time_point start_ = Clock::now();
  std::optional<std::string> locks_;
};

// One transaction on one leased connection, which all of the session's writers share.
//
// Redshift has no savepoints, and may abort a transaction as late as its COMMIT. So the session
// keeps each write as a step until it commits, and runs all the steps again after a rollback.
class WriteSession final : public TableSession {
 public:
  // Owns the data that it writes. It starts within a transaction.
  using Step = std::function<void(Connection&, Stop)>;

  explicit WriteSession(Warehouse& warehouse) : warehouse_(warehouse) {}

  // Defined in writer.cpp.
  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override;
  std::vector<Problem> commit(Stop stop) override;

  // Runs one call of a writer. If `call` throws, the session drops its transaction.
  void write(const std::function<void()>& call, Stop stop);
  // Runs `step`, and keeps the table's turn until the transaction ends.
  void add_step(const TableName& table, Step step, Stop stop);
  bool holds_work() const { return !steps_.empty(); }
  // Rolls back and gives up the connection and the turns, for a statement that cannot run within a
  // transaction. The next add_step() or commit() runs the earlier steps again.
  void suspend(Stop stop);

  // Uses the session's connection if it has one, because waiting for a second could deadlock.
  std::optional<CatalogTable> look_up(const TableName& table, Stop stop);
  // Within a step: starts the watch for its statements on `table`. COMMIT runs under it too.
  LockWatch& watch(const TableName& table);
  // Its files are deleted when the transaction ends.
  Upload& new_upload(const std::string& folder);
  void warn(std::optional<Problem> warning);

 private:
  void run_steps(bool commits, Stop stop);
  void release();
  void finish(Stop stop);

  Warehouse& warehouse_;
  std::map<TableName, Warehouse::Turn> turns_;
  Warehouse::Lease connection_;
  std::optional<LockWatch> watch_;
  std::vector<std::pair<TableName, Step>> steps_;
  std::size_t steps_run_ = 0;  // In the open transaction.
  std::list<Upload> uploads_;
  std::vector<Problem> warnings_;
  Clock::time_point quiet_until_;  // Until then, a slow commit gives no warning.
};

}  // namespace rowtide::redshift
