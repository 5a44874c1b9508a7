#include "connectors/cassandra/database.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/cassandra/settings.h"
#include "connectors/cassandra/statements.h"

namespace rowtide::cassandra {
namespace {

// The server's default write timeout. A replica drops a write that has waited longer.
constexpr std::chrono::milliseconds server_write_limit = std::chrono::seconds(2);
// The write timeout, plus the time that a coordinator takes to store the write as a hint. TRUNCATE
// voids hints that are already stored.
constexpr std::chrono::milliseconds server_hint_limit = std::chrono::seconds(5);
constexpr std::chrono::milliseconds server_truncate_limit = std::chrono::seconds(60);

void sleep_until(cql::Clock::time_point then, Stop stop) {
  const auto now = cql::Clock::now();
  if (then > now) sleep_for(std::chrono::ceil<std::chrono::microseconds>(then - now), stop);
}

}  // namespace

Database::Database(Endpoint endpoint, WriteClock* clock)
    : endpoint_(std::move(endpoint)),
      consistency_(consistency_of(endpoint_.settings)),
      cluster_(cluster_options(endpoint_)),
      clock_(clock) {}

cql::Release Database::release(Stop stop) {
  return on({}, [&] { return cluster_.topology(stop)->release; });
}

std::optional<cql::TableDefinition> Database::schema_of(const TableName& table, Stop stop) {
  return on(table, [&] { return cluster_.catalog(stop).table(table.schema, table.name, stop); });
}

cql::TableDefinition Database::existing_schema(const TableName& table, Stop stop) {
  if (auto schema = schema_of(table, stop)) return *std::move(schema);
  throw Error({.code = "cassandra.table_missing",
               .summary = fmt::format("The table {} is gone.", to_string(table)),
               .fix = "Rowtide makes it again, and copies it.",
               .retry = Retry::with_backoff});
}

void Database::change_schema(const TableName& table, const std::string& statement, Stop stop) {
  on(table, [&] { cluster_.change_schema(statement, stop); });
}

cql::Job Database::reading(const cql::Statement& statement, const TableName& table) const {
  return {.statement = statement,
          .keyspace = table.schema,
          .parameters = {.consistency = consistency_},
          .most_in_flight = static_cast<std::size_t>(endpoint_.settings.integer("max_requests"))};
}

cql::Job Database::writing(const cql::Statement& statement, const TableName& table, Stop stop) {
  cql::Job job = reading(statement, table);
  job.timestamp = [this, &stop] { return next_timestamp(stop); };
  job.on_unknown_outcome = [this, &table] {
    extend(table, &PendingWork::writes, cluster_.options().timeout);
  };
  return job;
}

void Database::await_writes(const TableName& table, Stop stop) {
  // Even a write that was answered may be on its way to its last replica.
  if (cluster_.topology(stop)->nodes.size() > 1) sleep_for(server_hint_limit, stop);
  // An earlier process may have written until this one began.
  sleep_until(began_ + server_write_limit, stop);
  await(table, &PendingWork::writes, stop);
}

void Database::truncate(const TableName& table, Stop stop) {
  await_writes(table, stop);
  const auto limit = std::max(cluster_.options().timeout, server_truncate_limit);
  const auto connection = cluster_.connection(stop);
  try {
    connection->call(cql::run_request({"TRUNCATE " + quote_table(table)}, {}, {}), limit, stop);
  } catch (const Cancelled&) {
    extend(table, &PendingWork::truncate, limit);
    throw;
  } catch (const cql::Failure& failure) {
    // With a node down the TRUNCATE never starts, so there is nothing to wait out. Releases report
    // that with different codes, and only the message is the same.
    if (std::string_view(failure.what()).contains("Cannot achieve consistency level")) {
      throw cql::Failure(cql::Fault::truncate, failure.what());
    }
    if (has_unknown_outcome(failure.fault())) extend(table, &PendingWork::truncate, limit);
    throw;
  }
}

void Database::await_truncate(const TableName& table, Stop stop) {
  await(table, &PendingWork::truncate, stop);
}

void Database::extend(const TableName& table, Deadline deadline,
                      std::chrono::milliseconds from_now) {
  const Lock lock(mutex_);
  pending_[table].*deadline = cql::Clock::now() + from_now;
}

void Database::await(const TableName& table, Deadline deadline, Stop stop) {
  Lock lock(mutex_);
  const auto over = pending_[table].*deadline;
  lock.unlock();
  sleep_until(over, stop);
}

}  // namespace rowtide::cassandra
