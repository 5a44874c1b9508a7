#include "connectors/postgres/source/transactions.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "sdk/sql/text.h"

namespace rowtide::postgres {

// A transaction holds the lock on its own id until it is visible. The server shows the start time
// of another role's transaction only to a role with pg_read_all_stats.
std::vector<OpenTransaction> open_transactions(Connection& connection, Stop stop) {
  constexpr const char* query = R"(
    SELECT l.transactionid,
      coalesce(a.datname, p.database, current_database()) = current_database(),
      concat(coalesce('pid ' || l.pid, 'prepared transaction ' || quote_literal(p.gid)),
        ' of user ' || coalesce(a.usename, p.owner),
        ', open for ' || extract(epoch FROM now() - coalesce(a.xact_start, p.prepared))::int8
          || ' s')
    FROM pg_locks l LEFT JOIN pg_stat_activity a ON a.pid = l.pid
      LEFT JOIN pg_prepared_xacts p ON p.transaction = l.transactionid
    WHERE l.locktype = 'transactionid' AND l.mode = 'ExclusiveLock' AND l.granted
    ORDER BY age(l.transactionid) DESC)";
  std::vector<OpenTransaction> open;
  for (const Record row : connection.run(query, stop)) {
    open.push_back({row.number<std::uint64_t>(0), row.flag(1), row.text(2)});
  }
  return open;
}

// A transaction keeps its locks until it is visible, and a prepared one keeps them too.
std::vector<std::uint64_t> writers_of(Connection& connection, const TableName& table, Stop stop) {
  constexpr const char* query = R"(
WITH RECURSIVE below(oid) AS (
  SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname = $1::text AND c.relname = $2::text
  UNION SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = below.oid),
locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
SELECT transactionid FROM locks
WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND virtualtransaction IN (
  SELECT virtualtransaction FROM locks
  WHERE locktype = 'relation' AND relation IN (TABLE below)
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND mode NOT IN ('AccessShareLock', 'RowShareLock')))";
  std::vector<std::uint64_t> ids;
  for (const Record row : connection.query(query, {table.schema, table.name}, stop)) {
    ids.push_back(row.number<std::uint64_t>(0));
  }
  return ids;
}

Problem waiting_for(std::span<const OpenTransaction> transactions) {
  const auto oldest = transactions.first(std::min<std::size_t>(transactions.size(), 5));
  return {.code = "postgres.open_transactions",
          .summary = "Waiting for transactions that are open on the source to end.",
          .cause = fmt::format("Open: {}.", sql::list(oldest, &OpenTransaction::description, "; ")),
          .fix = "Wait, or have them committed or rolled back.",
          .retry = Retry::with_backoff};
}

void await_transactions(ConnectionPool& pool, std::span<const std::uint64_t> ids,
                        const WaitReporter& waiting, Stop stop) {
  using namespace std::chrono_literals;
  if (ids.empty()) return;
  std::vector<std::uint64_t> sorted(ids.begin(), ids.end());
  std::ranges::sort(sorted);
  Clock::time_point reported = Clock::now();
  for (auto pause = 1ms;; pause = std::min(pause * 2, 200ms)) {
    std::vector<OpenTransaction> open = open_transactions(*pool.lease(stop), stop);
    std::erase_if(open, [&](const OpenTransaction& transaction) {
      return !std::ranges::binary_search(sorted, transaction.id);
    });
    if (open.empty()) return;
    if (Clock::now() - reported >= 1s) {
      waiting(waiting_for(open));
      reported = Clock::now();
    }
    sleep_for(pause, stop);
  }
}

WaitReporter fail_after(Clock::duration timeout) {
  return [deadline = Clock::now() + timeout](const Problem& problem) {
    if (Clock::now() >= deadline) throw Error(problem);
  };
}

// The text is xmin:xmax:open,open,... The log has only the low 32 bits of each, which wrap around.
std::function<bool(const Transaction&)> visibility_in(const std::string& snapshot) {
  const std::vector<std::string> fields =
      absl::StrSplit(snapshot, absl::ByAnyChar(":,"), absl::SkipEmpty());
  std::vector<std::uint32_t> open;
  open.reserve(fields.size());
  for (const std::string& field : fields) {
    open.push_back(static_cast<std::uint32_t>(parse_number<std::uint64_t>(field)));
  }
  const std::uint32_t next = open.at(1);
  open.erase(open.begin(), open.begin() + 2);
  return [next, open](const Transaction& transaction) {
    const auto id = static_cast<std::uint32_t>(transaction.id);
    return static_cast<std::int32_t>(id - next) < 0 && std::ranges::count(open, id) == 0;
  };
}

}  // namespace rowtide::postgres
