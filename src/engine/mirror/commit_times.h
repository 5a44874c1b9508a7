#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "model/rows.h"
#include "model/table_name.h"

namespace rowtide {

// When an application committed the change that a pipeline is passing on to each row. The times
// travel with a write as its note, since the write's own commit is later and covers many changes.
class CommitTimes {
 public:
  using Time = std::chrono::sys_time<std::chrono::microseconds>;

  struct Stamp {
    std::optional<Time> made_at;
    // A pipeline has written the change again to settle a conflict, so it may have landed on a
    // later one.
    bool is_repeat = false;

    bool is_later_than(const Stamp& other) const {
      return made_at && other.made_at && *made_at > *other.made_at;
    }
    bool operator==(const Stamp&) const = default;
  };

  CommitTimes() = default;
  // Anyone who can write to the database can leave a note, so one that cannot be read has no times.
  explicit CommitTimes(std::string_view note);

  Stamp of(Row key) const;
  void set(Row key, const Stamp& stamp);
  // For a write of the rows with these source keys. Empty if none of them has a time. The note
  // lists the keys that the write deletes from the target's `table`, because the log has nothing of
  // a delete that finds no row.
  std::string note(const Rows& keys, const TableName& table, const Rows& deleted) const;

  // Of a note that was read.
  const TableName& table() const { return table_; }
  const Rows& deleted() const { return deleted_; }

 private:
  std::unordered_map<std::uint64_t, Stamp> by_digest_;
  TableName table_;
  Rows deleted_;
};

}  // namespace rowtide
