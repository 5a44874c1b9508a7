#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/lock_watch.h"
#include "connectors/redshift/upload.h"
#include "connectors/redshift/warehouse.h"
#include "sdk/table_target.h"

namespace rowtide::redshift {

// One transaction on one leased connection, which all of the session's writers share.
//
// Redshift has no savepoints, and may abort a transaction as late as its COMMIT. So the session
// keeps each write as a step until it commits, and runs all the steps again after a rollback. An
// atomic transaction may be of any size, so it does that only while it has one step. After that a
// rollback is TransactionLost.
class WriteSession final : public TableSession {
 public:
  // Owns the data that it writes. It starts within a transaction.
  using Step = std::function<void(Connection&, Stop)>;

  WriteSession(Warehouse& warehouse, bool is_atomic)
      : warehouse_(warehouse), is_atomic_(is_atomic) {}

  // Defined in writer.cpp.
  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override;
  std::vector<Problem> commit(Stop stop) override;
  void rollback(Stop stop) override;
  void limit_lock_waits(std::chrono::milliseconds limit) override { lock_limit_ = limit; }

  bool is_atomic() const { return is_atomic_; }
  std::uint64_t commits() const { return commits_; }
  // How long to wait for what Rowtide cannot do without, where lock waits are limited. Else zero.
  std::chrono::milliseconds patient_limit() const;

  // Runs one call of a writer. If `call` throws, the session drops its transaction. An atomic one
  // keeps it after UnfitRows.
  void write(const std::function<void()>& call, Stop stop);
  // Runs `step`, and keeps the table's turn until the transaction ends.
  void add_step(const TableName& table, Step step, Stop stop);
  bool holds_work() const { return !steps_.empty() || has_dropped_steps_; }
  // Rolls back and gives up the connection and the turns, for a statement that cannot run within a
  // transaction. The next add_step() or commit() runs the earlier steps again. If an atomic session
  // held work, the caller must throw TransactionLost instead.
  void suspend(Stop stop);

  // Uses the session's connection if it has one, because waiting for a second could deadlock.
  std::optional<CatalogTable> look_up(const TableName& table, Stop stop);
  // Within a step: starts the watch for its statements on `table`. COMMIT runs under it too.
  LockWatch& watch(const TableName& table);
  // Its files are deleted once its step cannot be run again.
  Upload& new_upload(const std::string& folder);
  void warn(std::optional<Problem> warning);

 private:
  void enter(const TableName& table, Stop stop);
  void run_steps(bool commits, Stop stop);
  void try_steps(bool commits, Stop stop);
  void drop_steps(Stop stop);
  void release();
  void finish(Stop stop);

  Warehouse& warehouse_;
  const bool is_atomic_;
  std::chrono::milliseconds lock_limit_{};
  std::uint64_t commits_ = 0;
  int conflicts_ = 0;  // Since the last commit.
  // Tables that others wrote to while a transaction was open. The next takes their turns first.
  std::set<TableName> contended_;
  TableTurns::Count began_at_ = 0;
  bool has_dropped_steps_ = false;
  std::map<TableName, Warehouse::Turn> turns_;
  Warehouse::Lease connection_;
  std::optional<LockWatch> watch_;
  std::vector<std::pair<TableName, Step>> steps_;
  std::size_t steps_run_ = 0;  // In the open transaction.
  std::list<Upload> uploads_;
  std::vector<Problem> warnings_;
  std::optional<Problem> slowness_;
  Clock::time_point quiet_until_;  // Until then, a slow commit gives no warning.
};

}  // namespace rowtide::redshift
