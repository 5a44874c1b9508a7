#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/position.h"

namespace rowtide::postgres {

// Decides how much of the log the server may be told is flushed.
//
// A `*` in synchronous_standby_names matches every reader of the log, and the server takes such a
// reader's word for a standby's. So while the setting matches Rowtide, it confirms only a position
// that no commit can still be waiting at or before. One thread at a time.
class Confirmation {
 public:
  // Borrows `catalog`.
  explicit Confirmation(ConnectionPool& catalog) : catalog_(catalog) {}

  void note_durable(Lsn position) { durable_ = std::max(durable_, position); }
  // The position to confirm now, if it has moved on. Call it often: it paces its own questions,
  // unless it is told to `hurry`.
  std::optional<Lsn> take(bool hurry, Stop stop);

 private:
  Lsn safe_position(Connection& connection, Stop stop);

  ConnectionPool& catalog_;
  Lsn durable_ = 0;
  Lsn confirmed_ = 0;
  Lsn awaited_ = 0;                  // It is safe once none of these transactions is open,
  std::vector<std::uint64_t> open_;  // which all were after it had been read.
  Clock::time_point asks_again_at_;
};

}  // namespace rowtide::postgres
