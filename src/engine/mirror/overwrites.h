#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/lane/open_table.h"
#include "engine/mirror/commit_times.h"
#include "state/journal/journal.h"
#include "state/store/records.h"

namespace rowtide {

// Orders the changes of one table's journal.
struct ChangeNumber {
  Offset entry = 0;
  std::size_t index = 0;

  auto operator<=>(const ChangeNumber&) const = default;
};

// What a logged change did to one key. An update of the key itself gives two of these.
struct KeyChange {
  ChangeNumber number;
  const Transaction& transaction;
  Row key;  // Empty for a truncate.
  // Of the selected columns, with `unchanged` where the log does not tell. Empty for a delete.
  Row row;
  std::string_view place;  // See Change::place.
  // When an application committed it, on either side. A truncate has no time, and neither has a
  // marked write that does not tell.
  CommitTimes::Stamp stamp;
};

// Visits the changes of entries of any layout, the first of which is at `first`. It passes over
// those whose key the log does not give. Each delete in a pipeline's note comes first as a marked
// write, since one that found no row is neither logged nor sent. One that did then comes as logged.
void for_each_key_change(std::span<const std::string_view> entries, Offset first,
                         const OpenTable& table, const SavedSchema& saved,
                         const std::function<void(const KeyChange&)>& visit);

// For a two-way sync: the last write that the opposite pipeline made to each row of the source,
// among the entries past the checkpoint. That is either a marked write, or an unmarked repeat of a
// change that won a conflict.
class Overwrites {
 public:
  // A pipeline's write that a repeat of an earlier change has landed on.
  struct Superseded {
    ChangeNumber number;
    CommitTimes::Stamp stamp;
  };

  struct Overwrite {
    ChangeNumber number;
    std::uint64_t transaction = 0;
    bool is_marked = true;
    CommitTimes::Stamp stamp;
    bool stands = true;                    // No application has changed the source's row since.
    std::optional<Superseded> superseded;  // The latest of them.
    std::optional<bool> reported_as_won;   // By the source.
  };

  // Takes every change, marked or not, in order.
  void note(const KeyChange& change);
  // May forget those before `checkpoint`.
  void trim(Offset checkpoint);

  bool empty() const { return by_key_.empty() && !truncate_; }
  // Null unless such a write to the row came after `number`. Valid until the next call.
  Overwrite* after(ChangeNumber number, const std::string& packed_key);
  const auto& by_key() const { return by_key_; }

 private:
  std::unordered_map<std::string, Overwrite> by_key_;
  std::optional<Overwrite> truncate_;  // It is the last marked write to each other row.
  std::size_t size_when_trimmed_ = 0;
};

}  // namespace rowtide
