#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "clients/cql/dispatch.h"
#include "connectors/cassandra/errors.h"
#include "sdk/write_clock.h"

namespace rowtide::cassandra {

// What a target's writers and readers share. Safe to call from several threads.
class Database {
 public:
  explicit Database(Endpoint endpoint);

  const Endpoint& endpoint() const { return endpoint_; }
  cql::Cluster& cluster() { return cluster_; }
  cql::Consistency consistency() const { return consistency_; }
  void use_clock(WriteClock& clock) { clock_ = &clock; }
  std::int64_t next_timestamp(Stop stop) { return clock_->next(stop); }

  // Runs `work`, and throws the client's failures as Error.
  auto on(const TableName& table, const auto& work) {
    try {
      return work();
    } catch (const cql::Failure& failure) {
      throw Error(problem_for(failure, endpoint_, table));
    }
  }

  // All of these throw the client's failures.
  std::optional<cql::TableSchema> schema_of(const TableName& table, Stop stop);
  cql::Job reading(const cql::Statement& statement, const TableName& table) const;
  // Borrows `table` and `stop`.
  cql::Job writing(const cql::Statement& statement, const TableName& table, Stop stop);
  // Returns once the writes that were sent so far have landed or been dropped.
  void await_writes(const TableName& table, Stop stop);
  void truncate(const TableName& table, Stop stop);

  // Returns once no TRUNCATE that was given up on can still take effect.
  void await_truncate(const TableName& table, Stop stop);

 private:
  // Timestamps keep a late write from undoing a newer one. But TRUNCATE has no timestamp and leaves
  // no tombstone, so it must not overtake a write, nor a write it. This is when each is over.
  struct Stragglers {
    cql::Clock::time_point writes;
    cql::Clock::time_point truncate;
  };
  using Deadline = cql::Clock::time_point Stragglers::*;

  void extend(const TableName& table, Deadline deadline, std::chrono::milliseconds from_now);
  void await(const TableName& table, Deadline deadline, Stop stop);

  const Endpoint endpoint_;
  const cql::Consistency consistency_;
  cql::Cluster cluster_;
  WriteClock* clock_ = nullptr;

  const cql::Clock::time_point began_ = cql::Clock::now();
  std::mutex mutex_;
  std::map<TableName, Stragglers> stragglers_;
};

}  // namespace rowtide::cassandra
