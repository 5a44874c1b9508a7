#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/backoff.h"
#include "engine/lane/job_queue.h"
#include "engine/lane/journal_consumer.h"
#include "engine/lane/lane_context.h"
#include "engine/lane/placement.h"
#include "engine/safety/approval.h"
#include "engine/schema/cure.h"

namespace rowtide {

// Runs one entity: pin, copy, sweep if deletes may have been missed, then follow, and mend what
// happens to parts of its table.
//
// Whatever goes wrong, it drops its open table and opens a new one from the saved record, just as
// after a crash. So there is one way to recover, and every start exercises it.
class Lane : public Task {
 public:
  // `is_vouched_for`: the source has just passed its checks and publishes the table.
  Lane(Entity entity, EntityRecord record, LaneContext context, bool is_vouched_for);
  ~Lane() override;

  Next step(bool long_turn, Stop stop) override;

  // These may be called from any thread.

  const Entity& entity() const { return entity_; }
  EntityStatus status() const { return status_.read(); }
  JobQueue::Receipt when_caught_up(TableJob job, JobQueue::Patience patience);
  void tell(WakeReason reason);
  void request_resync();
  // Answers what it has asked so far, before any job that is posted later.
  void approve(Consent consent);
  void warn(const Problem& problem);
  // Cancels its step, and waits for that. Nobody may tell it anything from then on.
  void withdraw() { context_.scheduler.withdraw(*this); }

 protected:
  // For step(), and once it has been withdrawn.
  const EntityRecord& record() const { return record_; }

 private:
  using Phase = EntityRecord::Phase;

  // Also cuts short the wait after a failure.
  void hurry() { context_.scheduler.hurry(*this); }
  Next advance(bool long_turn, Stop stop);
  void open(Stop stop);
  TablePlan draw(Stop stop);
  Cure needed_cure(const TablePlan& table_plan) const;
  void start_over(const Cure& cure);
  void take_requests();
  bool has_requests();
  void pin(Stop stop);
  void mark_place_of_refill(Stop stop);
  void split_into_chunks(Snapshot& snapshot, Stop stop);
  void wait_for_open_transactions(Stop stop);
  std::unique_ptr<Snapshot> open_event_snapshot(Stop stop);
  void catch_up(Stop stop);
  void copy(Stop stop);
  Offset first_patchable_entry(Stop stop);
  void sweep(Stop stop);
  void sweep_or_ask(Stop stop);
  bool owes_mend() const;
  void split_unread_parts(Stop stop);
  void mend(Stop stop);
  void keep_departed_rows(Stop stop);
  void delete_departed_rows(Stop stop);
  void retry_quarantined_rows(Stop stop);
  void read_unlogged_parts(Stop stop);
  bool ends_clearing() const;
  Next follow(Stop stop);
  std::chrono::milliseconds time_until_copy() const;
  void enter(Phase phase);
  void close();

  void show_progress();
  Next fail(const Problem& problem, EntityStatus::State state, const std::string& reason);

  Entity entity_;  // Only its inherited rules change, when the lane opens.
  const LaneContext context_;
  const std::chrono::steady_clock::time_point made_at_ = std::chrono::steady_clock::now();
  SharedStatus status_;
  JobQueue jobs_;
  std::atomic<bool> resync_requested_ = false;
  std::atomic<bool> reopen_requested_ = false;
  std::atomic<bool> awaits_watermark_ = false;
  std::mutex consent_mutex_;
  std::optional<Consent> consent_;

  // The rest belongs to step().
  EntityRecord record_;
  bool is_vouched_for_;
  bool is_requested_ = false;    // A user has asked for a resync, which approves all that it takes.
  Cure pending_cure_;            // Until the record has it.
  bool has_lost_place_ = false;  // Its reason is in the journal, which it cannot get past.
  bool sweep_waits_ = false;     // For an answer. Changes flow meanwhile.
  std::chrono::steady_clock::time_point applied_at_;  // When its last batch was.
  Backoff backoff_;

  std::shared_ptr<OpenTable> table_;
  std::optional<JournalConsumer> consumer_;
  std::optional<JournalConsumer::Watermark> watermark_;
};

// Whether the entity begins at the journal's start, which is where another reader stopped.
bool inherits_backlog(const Entity& entity, const EntityRecord& record);

// Keeps the journal from where the entity will go on, if it can go on. Returns that checkpoint.
Offset hold_place(const Entity& entity, const EntityRecord& record, const LaneContext& context);

}  // namespace rowtide
