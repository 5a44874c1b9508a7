#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "base/mutex.h"
#include "clients/pg/connection.h"
#include "connectors/postgres/source/names.h"
#include "connectors/postgres/source/position.h"
#include "connectors/postgres/source/transactions.h"

namespace rowtide::postgres {

// Decides from where in the log a stream may name the publication of inserts, which is made only
// once a table needs it. The server fails on a change that was made before a named publication
// existed, so the transactions that were open by then must lie behind. A stream that gets there
// ends, and its position has the next one name the publication. Safe to call from several threads.
class InsertsSwitch {
 public:
  // Borrows both. Callers must not hold a connection of `catalog`.
  InsertsSwitch(ConnectionPool& catalog, const SourceNames& names)
      : catalog_(catalog), names_(names) {}

  // For a slot that is about to be made. Returns whether its streams may name the publication.
  bool start_over(Stop stop);
  void note_stream(const LogPosition& from);
  void note_publication() { exists_ = true; }

  // For a stream to call often. Queries the server only while a switch is pending.
  void poll(Stop stop);
  bool is_due(const LogPosition& position) const;

  // Returns once no stream can pass a later watermark and still miss the table's inserts. Throws an
  // Error that is worth a retry while open transactions prevent that.
  void await(const TableName& table, Stop stop);

 private:
  bool is_settled() const { return is_named_ || due_at_ != 0; }
  bool lists(const TableName& table, Stop stop);
  // Sets `due_at_`, or else returns the transactions that must end first.
  std::vector<OpenTransaction> settle(Stop stop);

  ConnectionPool& catalog_;
  const SourceNames& names_;
  std::atomic<bool> exists_ = false;
  std::atomic<bool> is_named_ = false;
  std::atomic<Lsn> due_at_ = 0;
  std::atomic<Clock::time_point> next_poll_;
  Mutex mutex_;
  // The transactions that were open when the publication was first seen.
  std::optional<std::set<std::uint64_t>> awaited_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::postgres
