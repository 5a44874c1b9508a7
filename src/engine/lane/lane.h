#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

#include "base/backoff.h"
#include "base/mutex.h"
#include "base/scheduler.h"
#include "engine/group/group.h"
#include "engine/lane/applier.h"
#include "engine/lane/entity_state.h"
#include "engine/lane/job_queue.h"
#include "engine/lane/journal_consumer.h"
#include "engine/lane/lane_context.h"
#include "engine/lane/placement.h"
#include "engine/safety/safeguards.h"

namespace rowtide {

// Runs one entity: it takes a place in the journal, copies the table, sweeps if deletes may have
// been missed, and then follows changes and mends what happens to parts of the table.
//
// Whatever goes wrong, it drops its OpenTable and opens a new one from the saved record, just as
// after a crash. So there is one way to recover, and every start exercises it.
//
// While its entity is in step with a Group, the group applies its entries between its steps.
//
// A lane whose context has no log is offline. It follows nothing and tries nothing twice: it makes
// the copy or runs the jobs that it is given, on the target as that is, and then rests.
class Lane final : public Task, GroupMember {
 public:
  // `is_checked`: the source has just passed its checks and publishes the table.
  Lane(Entity entity, EntityRecord record, LaneContext context, bool is_checked);
  ~Lane() override;

  Next step(bool long_turn, Stop stop) override;

  // These may be called from any thread.
  const Entity& entity() const override { return entity_; }
  EntityStatus status() const;
  // Whether it has asked a person about a step, and has no answer yet.
  bool awaits_approval() const { return awaits_approval_; }
  JobQueue::Receipt when_caught_up(TableJob job, JobQueue::Patience patience);
  // For an offline lane. The snapshot must last until the copy ends or the lane is withdrawn.
  JobQueue::Receipt copy_once(Snapshot& snapshot);
  void tell(WakeReason reason);
  void request_resync();
  // Answers what it has asked so far, before any job that is posted later.
  void approve(Consent consent);
  void warn(const Problem& problem);
  // Cancels its step, and waits for that. Nobody may tell it anything from then on.
  void withdraw();

  // For step(), and once it has been withdrawn.
  const EntityRecord& record() const { return state_.record(); }

 private:
  using Phase = EntityRecord::Phase;

  // Also cuts short the wait after a failure.
  void hurry() { wake(/*ends_backoff=*/true); }
  TargetResources& resources() const { return context_.resources; }
  const LogAccess& log() const { return *context_.log; }

  // lane.cpp: opening the tables, and failing.
  Next guarded_step(bool long_turn, Stop stop);
  Next recover_from(const std::exception_ptr& failure);
  Next advance(bool long_turn, Stop stop);
  void take_requests(Stop stop);
  bool has_requests();
  Safeguards safeguards(bool is_requested);
  void expect_opening(bool only_again = false);
  TablePlan plan(const Shared<SavedSchema>& saved, Stop stop,
                 std::optional<Lookahead::Opening> ahead = std::nullopt);
  void require_logged(TablePlan& table_plan, bool has_other_parts, Stop stop);
  void open(Stop stop);
  Cure needed_cure(const TablePlan& plan) const;
  void start_over(const Cure& cure);
  void close();
  Next fail(const Problem& problem, Hold hold);
  void show_history();
  void show_failure(const Problem& problem, Hold hold);

  // lane_follow.cpp: applying changes, and catching up for jobs.
  bool follows() const;
  Next follow(Stop stop);
  bool needs_watermark() const;
  bool raise_watermark(Stop stop);
  void drop_watermark();
  Next reach_watermark(Stop stop);
  bool settle_clashes(Stop stop);
  bool can_finish_clearing() const;
  void finish_clearing();
  void show_progress(bool is_caught_up = false);

  // lane_group.cpp: its place in its group.
  void wake(bool ends_backoff) override;
  void left_behind() override;
  JournalConsumer& consumer() override { return *consumer_; }
  Permit* permit() const override { return context_.permit; }
  bool committed() override;
  void interrupted(std::exception_ptr failure) override { interruption_ = std::move(failure); }
  bool is_in_step() { return group_ != nullptr && group_->is_in_step(*this); }
  // Whether it must pass a watermark before its table is a state that the source had.
  bool is_apart() const { return state_->is_apart && entity_.applies_whole_transactions(); }
  void step_out();
  void review_place();
  void rejoin();
  bool show_obstacle();
  Report report();

  // lane_copy.cpp: the phases before it follows.
  std::chrono::milliseconds time_until_copy() const;
  bool awaits_parents() const;
  Next await_turn(Stop stop);
  void pin(Stop stop);
  void copy(Stop stop);
  void copy_chunks(Snapshot& snapshot, CopyJob job, Stop stop);
  void sweep(Stop stop);
  void sweep_or_ask(Stop stop);

  // lane_mend.cpp: curing parts of the table.
  void split_unread_parts(Stop stop);
  void mend(Stop stop);
  void keep_departed_rows(Stop stop);
  void delete_departed_rows(Stop stop);
  void read_unlogged_parts(Stop stop);

  // lane_offline.cpp: work with no log.
  Next advance_offline(bool long_turn, Stop stop);
  Next fail_offline(const Problem& problem, Hold hold);
  TablePlan plan_offline(Safeguards& guards, Stop stop);
  void open_to_compare(Stop stop);
  SavedSchema open_to_copy(Safeguards& guards, Stop stop);
  bool copy_alone(Snapshot& snapshot, Stop stop);
  void finish_copy_alone(bool warns_of_stale, Stop stop);
  SavedSchema add_new_columns(const Safeguards& guards, SavedSchema written, Stop stop);

  Entity entity_;  // Only its inherited rules change, when the lane opens.
  const LaneContext context_;
  Group* const group_;      // Null if it has none.
  const Offset first_end_;  // Of its entries, when it was made.
  const std::chrono::steady_clock::time_point made_at_ = std::chrono::steady_clock::now();
  SharedStatus status_;
  JobQueue jobs_;
  std::atomic<bool> resync_requested_ = false;
  std::atomic<bool> reopen_requested_ = false;
  std::atomic<bool> is_told_ = false;
  std::atomic<bool> is_withdrawn_ = false;
  std::atomic<bool> is_left_behind_ = false;
  std::atomic<bool> awaits_approval_ = false;
  std::atomic<Snapshot*> snapshot_to_copy_ = nullptr;
  Mutex requests_mutex_;
  std::optional<Consent> consent_ GUARDED_BY(requests_mutex_);
  Lookahead::OpeningTicket opening_ GUARDED_BY(requests_mutex_);
  // Taken after every job that has been posted.
  Lookahead::CatchingUpTicket catching_up_ GUARDED_BY(requests_mutex_);

  // The rest belongs to step(), and to the group while that has borrowed the lane.
  EntityState state_;
  const ApplierTraits* traits_;
  bool is_checked_;
  bool is_requested_ = false;    // A user has asked for a resync, which approves all that it takes.
  Cure pending_cure_;            // What it has found to be needed, until the record has that.
  bool has_lost_place_ = false;  // The cure's cause is in the journal, so it cannot get past there.
  bool sweep_waits_ = false;     // The sweep waits for approval, and changes flow meanwhile.
  bool was_refused_ = false;     // Its last try ended at a refused row.
  std::chrono::steady_clock::time_point applied_at_;  // When it last applied a batch.
  Backoff backoff_;
  bool is_announced_ = false;   // It has logged that it is active.
  bool has_committed_ = false;  // Its group has, since its last step.
  bool has_references_ = true;  // Foreign keys are in force on its table, as far as it knows.
  int fruitless_settlings_ = 0;
  std::exception_ptr interruption_;
  Report::Trouble trouble_ = Report::Trouble::none;  // Of the step in hand.
  Shared<Problem> shown_failure_;                    // That a strict group waits for.
  // A table whose rows are updated all the time is not loaded again before this.
  std::chrono::steady_clock::time_point next_load_;
  std::shared_ptr<void> memory_charge_;
  OwnSession own_session_;
  std::shared_ptr<OpenTable> table_;
  std::unique_ptr<Applier> applier_;
  std::optional<JournalConsumer> consumer_;
  std::optional<Watermark> watermark_;  // That which the admitted jobs wait for.
};

// Whether the entity begins at the journal's start, which is where another reader stopped.
bool inherits_backlog(const Entity& entity, const EntityRecord& record);

// Keeps the journal from where the entity will go on, if it can go on. Returns that checkpoint.
Offset hold_place(const Entity& entity, const EntityRecord& record, const LogAccess& log);

}  // namespace rowtide
