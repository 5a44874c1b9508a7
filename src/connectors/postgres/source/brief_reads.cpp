#include "connectors/postgres/source/brief_reads.h"

namespace rowtide::postgres {

void read_briefly(const Endpoint& endpoint, ConnectionPool& pool,
                  const std::function<void(Connection&)>& read, Stop stop) {
  const Clock::time_point deadline = Clock::now() + endpoint.settings.duration("lock_timeout");
  while (true) {
    const auto connection = pool.lease(stop);
    try {
      return read(*connection);
    } catch (const ServerError& error) {
      if (!error.is(sqlstate::lock_not_available) || Clock::now() >= deadline) throw;
      if (!connection->reusable()) connection->run("ROLLBACK", stop);
    }
    sleep_for(std::chrono::milliseconds(50), stop);
  }
}

Result run_unless_in_the_way(Connection& connection, const std::string& query,
                             ConnectionPool& watchers, Stop stop) {
  const std::string pid = connection.run("SELECT pg_backend_pid()", stop).front().text(0);
  const auto give_way = [&] {
    const Result waiting = watchers.lease(stop)->query(
        "SELECT FROM pg_locks WHERE NOT granted AND $1::text::int4 = ANY(pg_blocking_pids(pid))",
        {pid}, stop);
    if (!waiting.empty()) throw ReadCutShort{};
  };
  return connection.run_patiently(query, give_way, stop);
}

}  // namespace rowtide::postgres
