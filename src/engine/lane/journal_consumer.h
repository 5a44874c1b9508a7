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

// The atomic session in which a lane applies transactions by itself, opened when it is first
// needed. It must outlive the applier, whose writer it has.
class OwnSession {
 public:
  TableSession& get(const Entity& entity);

 private:
  std::unique_ptr<TableSession> session_;
};

// Reads one entity's journal in batches, hands each to the applier, and then moves the checkpoint.
// It borrows its arguments. One thread at a time.
class JournalConsumer {
 public:
  JournalConsumer(OpenTable& table, EntityState& state, Applier& applier, const LogAccess& log,
                  MemoryBudget& budget, OwnSession& own_session);

  EntityState& state() const { return state_; }
  Offset journal_end() const { return log_.journal.range(stream_).end; }
  // Why changes are not arriving, if they are not.
  std::optional<Problem> capture_problem() const { return log_.capture.problem(); }

  // Applies what has gathered, by itself: one batch, or where the applier takes part in
  // transactions, one span's whole source transactions. Returns false if there was nothing.
  // Throws as Applier::apply() does.
  bool apply_batch(Stop stop);
  // Applies all that the source had committed before the call.
  void catch_up(Stop stop);
  // Runs `work` on another thread, and applies changes until it returns.
  void apply_during(const std::function<void(Stop)>& work, Stop stop);
  // Applies what the journal has now.
  void drain(Stop stop);
  bool has_backlog() const { return state_.position() != journal_end(); }
  // Called before apply_batch() writes anything.
  void on_applying_alone(std::function<void()> listener) {
    on_applying_alone_ = std::move(listener);
  }
  // Finds a gap, and the end of the entries that are distrusted. apply_batch() does this too.
  void review(Stop stop);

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

  // ── For TargetTransaction, where the applier has a part in one

  const OpenTable& table() const { return table_; }
  void add_warning(const Problem& warning) { table_.add_warning(warning); }
  TransactionPart& part() const { return *applier_.transaction_part(); }
  // No entry that it has yet to commit has a lower number.
  Cut next_cut() const { return next_cut_; }
  // The step by which its transactions go through a backlog.
  Cut stride() const { return cuts::spans_within(table_.entity.config.changes.batch.bytes); }
  Cut horizon() const { return log_.journal.horizon(); }
  // The horizon once capture has all that is committed now. Nothing if that takes a while.
  std::optional<Cut> present_horizon(Stop stop);
  // Writes the entries below `until`. Returns whether there were any.
  bool write_until(Cut until, Stop stop);
  bool has_written() const { return state_.position() != state_->checkpoint; }
  void end_transaction(bool has_committed);

 private:
  // What has been written since the last commit.
  struct Written {
    std::size_t changes = 0;
    Cut next_cut = 0;
    bool leaves_backlog = false;
  };

  bool apply_transaction(Stop stop);
  bool write_batch(Cut until, Stop stop);
  void note_committed();
  std::optional<Offset> locate(Watermark& watermark) const;
  EntryBatch read_batch(std::size_t most_weight, Cut until);

  OpenTable& table_;
  EntityState& state_;
  Applier& applier_;
  const LogAccess& log_;
  MemoryBudget& budget_;
  const std::string stream_;
  std::optional<Watermark> distrust_ends_at_;  // See EntityState::distrust_until_caught_up().
  std::chrono::steady_clock::time_point gathers_until_;
  Written written_;
  Cut next_cut_ = 0;
  std::optional<Watermark> overdue_;  // The last that present_horizon() gave up on.
  std::function<void()> on_applying_alone_;
  OwnSession& own_session_;
};

// Why the journal does not continue from the record's checkpoint. Empty if it does.
std::string find_gap(const EntityRecord& record, const LogAccess& log);

}  // namespace rowtide
