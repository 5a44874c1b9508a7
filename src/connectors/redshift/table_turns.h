#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>

#include "base/mutex.h"
#include "base/stop.h"
#include "model/schema.h"

namespace rowtide::redshift {

// Lets one writer at a time use a table, and remembers when each was last used. Safe to call from
// several threads.
class TableTurns {
  struct End {
    TableTurns* turns;
    void operator()(const TableName* table) const noexcept;
  };

 public:
  using Turn = std::unique_ptr<const TableName, End>;
  // How many turns have ended.
  using Count = std::uint64_t;

  // Null if another still has it after `limit`. Zero is no limit.
  Turn take(const TableName& table, std::chrono::milliseconds limit, Stop stop);

  Count now() const;
  bool was_used_since(const TableName& table, Count moment) const;

 private:
  struct Use {
    bool is_taken = false;
    Count ended_at = 0;
  };

  mutable Mutex mutex_;
  ConditionVariable ended_;
  std::map<TableName, Use> uses_ GUARDED_BY(mutex_);
  Count count_ GUARDED_BY(mutex_) = 0;
};

}  // namespace rowtide::redshift
