#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/lane/journal_consumer.h"
#include "engine/mirror/overwrites.h"
#include "engine/mirror/row_writer.h"

namespace rowtide {

// Delivers the batches of an entity whose target may be sending changes back, so that changes which
// cross leave both sides equal. The two pipelines know nothing of each other.
//
// A conflict is a marked write that lands on a row of the source after a change of the source's
// own, and before a watermark that was raised once that change had reached the target. Of two
// changes that cross, the first to arrive is such a write, so at least one pipeline sees each
// conflict.
//
// That pipeline gives the target the source's present row, and raises another watermark. This alone
// makes the sides equal: the last write between them was followed by a watermark, up to which its
// source either did not change or was found equal. If its source's change wins, it then also writes
// the overwritten change to the target with no mark. To the opposite pipeline that is a change like
// any other, which it brings back. So a disagreement about the winner cannot leave a difference.
//
// Such a repeat can land on a later change of the target's, which must win where time decides. If
// the opposite pipeline has not finished with that change, it finds the repeat after it, and treats
// the two as a conflict. Otherwise the change reached the source before the repeat was written. So
// the next watermark shows it, and this pipeline writes it again if the repeat has come back over
// it.
class Conflicts {
 public:
  // Borrows all of these. `row_writer` makes marked writes.
  Conflicts(OpenTable& table, JournalConsumer& log, RowWriter& row_writer);

  // `fold` holds `entries`, which begin at the record's checkpoint. If those end by the record's
  // `sent_until`, it only looks for their conflicts.
  void deliver(std::span<const std::string_view> entries, Fold& fold, Stop stop);

 private:
  // A change to the source, and the pipeline's write that has overwritten it.
  struct Conflict {
    Overwrites::Overwrite overwrite;
    Rows row;  // As the change left it, if it did. Cells may be `unchanged`.
    std::vector<std::string> updates;  // To redo on `row`, if that holds a whole document.
    CommitTimes::Stamp stamp;          // Of the change.
    // The change is the overwrite's `superseded`, which is later than the source's own.
    bool is_superseded = false;
  };
  using ByKey = std::map<std::string, Conflict>;  // By packed key.

  void look_ahead();
  // Waits for capture to pass the watermark, and reads the journal up to there.
  void pass_watermark(const Watermark& watermark, Stop stop);

  // Writes the batch, but for the changes that are already known to be in conflict. Returns the
  // keys that were looked up.
  Rows send(std::span<const std::string_view> entries, Fold& fold, Stop stop);
  // Settles the conflicts that show only after the batch has been sent.
  void settle(std::span<const std::string_view> entries, std::unordered_set<std::uint64_t> crossed,
              bool was_sent, Watermark watermark, Stop stop);
  // Finds the batch's changes that the opposite pipeline has since overwritten on the source. Each
  // overwrite is reported once for a batch.
  ByKey find(std::span<const std::string_view> entries);
  // Reads from the journal the changes that must take the place of the source's own.
  void recover_superseded(ByKey& conflicts);
  // Whether time decides, and in favour of `one`.
  bool wins_by_time(const CommitTimes::Stamp& one, const CommitTimes::Stamp& other) const;
  // The keys whose rows differ between the two sides.
  Rows find_differing(const ByKey& conflicts, Stop stop);
  // Makes the two sides equal for these keys of `conflicts`, by giving the target the source's
  // present rows.
  void level(const Rows& keys, const ByKey& conflicts, Stop stop);
  // Makes the changes again if the source wins, and reports them.
  void resolve(ByKey& conflicts, Stop stop);
  // Returns the rows that it could restore, and takes the others out of `conflicts`.
  Rows restore_rows(ByKey& conflicts, Stop stop);
  bool source_wins(const Conflict& conflict, Stop stop);
  void report(const std::string& key, bool source_has_won, bool was_written_again);

  Rows keys_of(const ByKey& conflicts) const;

  OpenTable& table_;
  JournalConsumer& log_;
  const EntityRecord& record_;
  RowWriter& row_writer_;
  std::optional<RowWriter> unmarked_;
  std::unique_ptr<Reader> reader_;
  std::optional<bool> source_sorts_first_;
  CommitTimes times_;  // Of the rows that are about to be written.

  Overwrites overwrites_;
  Offset scanned_until_ = 0;
  // Entries before this may have been written in part, before this object was made.
  std::optional<Offset> replays_until_;
  std::unordered_map<std::string, ChangeNumber> found_;  // The overwrites that find() gave.
};

}  // namespace rowtide
