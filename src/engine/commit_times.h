#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "model/rows.h"

namespace rowtide {

// When an application committed the change that a pipeline is passing on to each row. The times
// travel with a write as its note, since the write's own commit is later and covers many changes.
class CommitTimes {
 public:
  using Time = std::chrono::sys_time<std::chrono::microseconds>;

  CommitTimes() = default;
  // Anyone who can write to the database can leave a note, so one that cannot be read has no times.
  explicit CommitTimes(std::string_view note);

  std::optional<Time> of(Row key) const;
  void set(Row key, std::optional<Time> time);
  // Appends the key's time to `note`, if it has one.
  void add_to_note(Row key, std::string& note) const;

 private:
  std::unordered_map<std::uint64_t, Time> by_digest_;
};

}  // namespace rowtide
