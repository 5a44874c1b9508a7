#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

#include "base/backoff.h"
#include "base/mutex.h"
#include "base/scheduler.h"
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
// A lane whose context has no log is offline. It follows nothing and tries nothing twice: it makes
// the copy or runs the jobs that it is given, on the target as that is, and then rests.
class Lane : public Task {
 public:
  // `is_checked`: the source has just passed its checks and publishes the table.
  Lane(Entity entity, EntityRecord record, LaneContext context, bool is_checked);
  ~Lane() override;

  Next step(bool long_turn, Stop stop) override;

  // These may be called from any thread.
  const Entity& entity() const { return entity_; }
  EntityStatus status() const { return status_.read(); }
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
  void withdraw() { context_.scheduler.withdraw(*this); }

 protected:
  // For step(), and once it has been withdrawn.
  const EntityRecord& record() const { return state_.record(); }

 private:
  using Phase = EntityRecord::Phase;

  // Also cuts short the wait after a failure.
  void hurry() { context_.scheduler.hurry(*this); }
  const LogAccess& log() const { return *context_.log; }

  // lane.cpp: opening the tables, following, and failing.
  Next advance(bool long_turn, Stop stop);
  void take_requests(Stop stop);
  bool has_requests();
  Safeguards safeguards(bool is_requested);
  TablePlan plan(const std::optional<SavedSchema>& saved, Stop stop);
  void open(Stop stop);
  Cure needed_cure(const TablePlan& plan) const;
  void start_over(const Cure& cure);
  Next follow(Stop stop);
  void settle_clashes(Stop stop);
  bool can_finish_clearing() const;
  void finish_clearing();
  void close();
  void show_progress();
  Next fail(const Problem& problem, Hold hold);
  void show_failure(const Problem& problem, Hold hold);

  // lane_copy.cpp: the phases before it follows.
  std::chrono::milliseconds time_until_copy() const;
  void pin(Stop stop);
  void copy(Stop stop);
  void copy_chunks(Snapshot& snapshot, const CopyJob& job, Stop stop);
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
  void copy_alone(Snapshot& snapshot, Stop stop);
  SavedSchema add_new_columns(const Safeguards& guards, SavedSchema written, Stop stop);

  Entity entity_;  // Only its inherited rules change, when the lane opens.
  const ApplierTraits& traits_;
  const LaneContext context_;
  const std::chrono::steady_clock::time_point made_at_ = std::chrono::steady_clock::now();
  SharedStatus status_;
  JobQueue jobs_;
  std::atomic<bool> resync_requested_ = false;
  std::atomic<bool> reopen_requested_ = false;
  std::atomic<bool> awaits_watermark_ = false;
  std::atomic<bool> awaits_approval_ = false;
  std::atomic<Snapshot*> snapshot_to_copy_ = nullptr;
  Mutex consent_mutex_;
  std::optional<Consent> consent_ GUARDED_BY(consent_mutex_);

  // The rest belongs to step().
  EntityState state_;
  bool is_checked_;
  bool is_requested_ = false;    // A user has asked for a resync, which approves all that it takes.
  Cure pending_cure_;            // What it has found to be needed, until the record has that.
  bool has_lost_place_ = false;  // The cure's cause is in the journal, so it cannot get past there.
  bool sweep_waits_ = false;     // The sweep waits for approval, and changes flow meanwhile.
  bool was_refused_ = false;     // Its last try ended at a refused row.
  std::chrono::steady_clock::time_point applied_at_;  // When it last applied a batch.
  Backoff backoff_;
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
