#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "base/mutex.h"
#include "clients/cql/dispatch.h"
#include "connectors/cassandra/errors.h"
#include "sdk/target.h"

namespace rowtide::cassandra {

// A keyspace's cluster, as a target's catalog, writers and readers share it. Safe to call from
// several threads.
class Database {
 public:
  // Writing needs `clock`, which must outlive the database.
  explicit Database(Endpoint endpoint, WriteClock* clock = nullptr);

  const Endpoint& endpoint() const { return endpoint_; }
  cql::Cluster& cluster() { return cluster_; }
  cql::Consistency consistency() const { return consistency_; }
  std::int64_t next_timestamp(Stop stop) { return clock_->next(stop); }

  // Runs `work`, and turns a cql::Failure into an Error about `table`.
  auto on(const TableName& table, const auto& work) {
    try {
      return work();
    } catch (const cql::Failure& failure) {
      throw Error(problem_for(failure, endpoint_, table));
    }
  }

  // These four throw Error.
  cql::Release release(Stop stop);
  std::optional<cql::TableDefinition> schema_of(const TableName& table, Stop stop);
  cql::TableDefinition existing_schema(const TableName& table, Stop stop);
  void change_schema(const TableName& table, const std::string& statement, Stop stop);

  // The calls below throw cql::Failure, so run them through on().

  cql::Job reading(const cql::Statement& statement, const TableName& table) const;
  // Borrows `table` and `stop`.
  cql::Job writing(const cql::Statement& statement, const TableName& table, Stop stop);
  // Returns once the writes that were sent so far have landed or been dropped.
  void await_writes(const TableName& table, Stop stop);
  void truncate(const TableName& table, Stop stop);

  // Returns once no TRUNCATE that was given up on can still take effect.
  void await_truncate(const TableName& table, Stop stop);

 private:
  // The times after which a table's abandoned writes, and an abandoned TRUNCATE, can no longer take
  // effect. Timestamps keep a late write from undoing a newer one. But TRUNCATE has no timestamp
  // and leaves no tombstone, so it must never overlap with a write.
  struct PendingWork {
    cql::Clock::time_point writes;
    cql::Clock::time_point truncate;
  };
  using Deadline = cql::Clock::time_point PendingWork::*;

  void extend(const TableName& table, Deadline deadline, std::chrono::milliseconds from_now);
  void await(const TableName& table, Deadline deadline, Stop stop);

  const Endpoint endpoint_;
  const cql::Consistency consistency_;
  cql::Cluster cluster_;
  WriteClock* const clock_;

  const cql::Clock::time_point began_ = cql::Clock::now();
  Mutex mutex_;
  std::map<TableName, PendingWork> pending_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::cassandra
