#include "connectors/postgres/source/bounded_reads.h"

namespace rowtide::postgres {

void retry_on_lock_timeout(const ReadContext& context, const std::function<void(Connection&)>& read,
                           Stop stop) {
  const Clock::time_point deadline =
      Clock::now() + context.endpoint.settings.duration("lock_timeout");
  while (true) {
    const auto connection = context.pool.lease(stop);
    try {
      return read(*connection);
    } catch (const ServerError& error) {
      if (!error.is(sqlstate::lock_not_available) || Clock::now() >= deadline) throw;
      if (!connection->reusable()) connection->run("ROLLBACK", stop);
    }
    sleep_for(std::chrono::milliseconds(50), stop);
  }
}

Result run_unless_blocking(const ReadContext& context, Connection& connection,
                           const std::string& query, Stop stop) {
  const std::string pid = connection.run("SELECT pg_backend_pid()", stop).front().text(0);
  const auto abort_if_blocking = [&] {
    const Result waiting = context.catalog.lease(stop)->query(
        "SELECT FROM pg_locks WHERE NOT granted AND $1::text::int4 = ANY(pg_blocking_pids(pid))",
        {pid}, stop);
    if (!waiting.empty()) throw ReadCutShort{};
  };
  return connection.run_patiently(query, abort_if_blocking, stop);
}

sql::Table selected_table(const Selection& selection) {
  sql::Table table{.name = selection.table, .key = selection.key};
  for (const Column& column : selection.columns) table.columns.push_back({.name = column.name});
  return table;
}

}  // namespace rowtide::postgres
