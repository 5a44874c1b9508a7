#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/delivery.h"
#include "engine/lane_context.h"
#include "engine/overwrites.h"

namespace rowtide {

// Delivers the batches of an entity whose target may be sending changes back, so that changes which
// cross leave both sides equal. The two pipelines know nothing of each other.
//
// A conflict is a marked write that lands on a row of the source after a change of the source's
// own, and before a barrier that was raised once that change had reached the target. Of two changes
// that cross, the first to arrive is such a write, so at least one pipeline sees each conflict.
//
// That pipeline gives the target the source's present row, and raises another barrier. This alone
// makes the sides equal: the last write between them was followed by a barrier, up to which its
// source either did not change or was found equal. If its source's change wins, it then also writes
// the overwritten change to the target with no mark. To the opposite pipeline that is a change like
// any other, which it brings back. So a disagreement about the winner cannot leave a difference.
class Conflicts {
 public:
  // Borrows all of these. `delivery` makes marked writes.
  Conflicts(Route& route, EntityRecord& record, const LaneContext& context, Delivery& delivery);

  // `fold` holds `entries`, which begin at the record's checkpoint. If those end by the record's
  // `sent_until`, it only looks for their conflicts.
  void deliver(std::span<const std::string_view> entries, Fold& fold, Stop stop);

 private:
  // A change of the source's own, and the marked write that has overwritten it.
  struct Conflict {
    Overwrites::Overwrite overwrite;
    Rows row;  // As the change left it, if it did. Cells may be `unchanged`.
    std::vector<std::string> updates;          // To redo on `row`, if that holds a whole document.
    std::optional<CommitTimes::Time> made_at;  // Of the change.
  };
  using ByKey = std::map<std::string, Conflict>;  // By packed key.

  void look_ahead();
  void pass_barrier(Feed::Ticket ticket, Stop stop);
  Feed::Ticket raise_barrier(Stop stop);

  // Returns the keys that were looked up.
  Rows send(std::span<const std::string_view> entries, Fold& fold, Stop stop);
  // Each marked write is found once for a batch.
  ByKey find(std::span<const std::string_view> entries);
  // The keys whose rows differ between the two sides.
  Rows find_differing(const ByKey& conflicts, Stop stop);
  // Gives the target the source's present rows, for these keys of `conflicts`.
  void level(const Rows& keys, const ByKey& conflicts, Stop stop);
  // Makes the changes again if the source wins, and reports them.
  void resolve(ByKey& conflicts, Stop stop);
  // Returns the rows that it could restore, and takes the others out of `conflicts`.
  Rows restore_rows(ByKey& conflicts, Stop stop);
  bool source_wins(const Conflict& conflict, Stop stop);
  void report(const std::string& key, bool source_has_won);

  Rows keys_of(const ByKey& conflicts) const;

  Route& route_;
  EntityRecord& record_;
  const LaneContext& context_;
  Delivery& delivery_;
  std::optional<Delivery> unmarked_;
  std::unique_ptr<Reader> reader_;
  std::optional<bool> source_sorts_first_;
  CommitTimes times_;  // Of the rows that are about to be written.

  Overwrites overwrites_;
  Offset scanned_until_ = 0;
  // Entries before this may have been written in part, before this object was made.
  std::optional<Offset> replays_until_;
  std::unordered_map<std::string, ChangeNumber> found_;  // The marked writes that find() gave.
};

}  // namespace rowtide
