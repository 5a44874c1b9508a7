#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "engine/lane/applier.h"
#include "engine/lane/entity_state.h"
#include "engine/lane/lane_context.h"
#include "engine/lane/open_table.h"

namespace rowtide {

// A moment on the source. Once capture has passed it, the journal has all of the table's changes
// that were committed before that moment, and they end at `offset`.
struct Watermark {
  CaptureClient::WatermarkId id = 0;
  std::optional<Offset> offset;
};

// Reads one entity's journal in batches, hands each to the applier, and then moves the checkpoint.
// It borrows its arguments. One thread at a time.
class JournalConsumer {
 public:
  JournalConsumer(OpenTable& table, EntityState& state, Applier& applier, const LogAccess& log,
                  MemoryBudget& budget);

  EntityState& state() const { return state_; }
  Offset journal_end() const { return log_.journal.range(stream_).end; }
  // Why changes are not arriving, if they are not.
  std::optional<Problem> capture_problem() const { return log_.capture.problem(); }

  // Applies what has gathered, up to one batch. Returns false if there was nothing.
  // Throws as Applier::apply() does.
  bool apply_batch(Stop stop);
  // Applies all that the source had committed before the call.
  void catch_up(Stop stop);
  // What is left of the target's least interval since the last batch.
  std::chrono::milliseconds time_to_gather() const;
  // The changes that the source has committed so far may come more than once, or be in a copy.
  void distrust_until_caught_up();

  Watermark issue_watermark(Stop stop) {
    return {log_.capture.issue_watermark(state_->table, stop)};
  }
  // Whether all that was committed before the watermark has been applied.
  bool has_reached(Watermark& watermark) const;
  // Returns the journal's end once capture has passed the watermark, or has met a gap.
  Offset await_capture(const Watermark& watermark, Stop stop);
  Offset await_capture(Stop stop) { return await_capture(issue_watermark(stop), stop); }

  // Both throw NeedsResync if the journal no longer continues from the checkpoint.
  void require_no_gap() const;
  void read(Offset from, const JournalReader::Visitor& visit) const;

 private:
  std::optional<Offset> locate(Watermark& watermark) const;
  EntryBatch read_batch(std::size_t most_weight) const;

  OpenTable& table_;
  EntityState& state_;
  Applier& applier_;
  const LogAccess& log_;
  MemoryBudget& budget_;
  const std::string stream_;
  std::optional<Watermark> distrust_ends_at_;  // See EntityState::distrust_until_caught_up().
  std::chrono::steady_clock::time_point gathers_until_;
};

// Why the journal does not continue from the record's checkpoint. Empty if it does.
std::string find_gap(const EntityRecord& record, const LogAccess& log);

}  // namespace rowtide
