#include "engine/events/event_applier.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/events/change_sender.h"
#include "engine/events/event_sender.h"
#include "engine/lane/journal_consumer.h"
#include "engine/lane/signals.h"

namespace rowtide {
namespace {

// The target queues events by itself, so larger batches would only take memory.
constexpr std::size_t most_batch_bytes = mebibyte;

// Sends a snapshot's rows, one chunk after another. It keeps one row back, because the last one is
// marked as such.
class EventCopier {
 public:
  EventCopier(OpenTable& table, Snapshot& snapshot, EventSender::Mode mode, Stop stop)
      : table_(table),
        snapshot_(snapshot),
        mode_(mode),
        moment_(snapshot.moment()),
        transaction_(read_now(moment_.transaction)),
        sender_(table, table.mapping, stop) {}

  void run(const CopyJob& job, Stop stop) {
    BatchLimit limit = table_.entity.config.copy.batch;
    limit.bytes = std::min(limit.bytes, most_batch_bytes);
    const auto take = [&](Rows rows) {
      table_.confirm_rules(stop);
      send_held(false, job, stop);
      for (std::size_t row = 0; row + 1 < rows.size(); ++row) send(rows[row], false, stop);
      held_ = std::move(rows);
    };
    for (const std::string& chunk : job.chunks) {
      job.read(snapshot_, table_.mapping.selection, chunk, limit, take, stop);
      read_chunks_.push_back(chunk);
    }
    send_held(true, job, stop);
  }

 private:
  void send(Row row, bool is_last, Stop stop) {
    sender_.send({.after = row,
                  .transaction = transaction_,
                  .place = moment_.place,
                  .is_first = std::exchange(is_first_, false),
                  .is_last = is_last},
                 mode_, stop);
  }

  void send_held(bool is_last, const CopyJob& job, Stop stop) {
    if (!held_.empty()) send(held_[held_.size() - 1], is_last, stop);
    if (mode_ != EventSender::Mode::send) return;
    table_.status.update([&](EntityStatus& status) { status.rows_copied += held_.size(); });
    if (read_chunks_.empty()) return;
    sender_.flush(stop);
    for (const std::string& chunk : std::exchange(read_chunks_, {})) job.chunk_done(chunk);
  }

  OpenTable& table_;
  Snapshot& snapshot_;
  const EventSender::Mode mode_;
  const Moment moment_;
  const Transaction transaction_;
  EventSender sender_;
  bool is_first_ = true;
  Rows held_;                             // All but its last row are sent.
  std::vector<std::string> read_chunks_;  // Done once that row is durable.
};

class EventApplier final : public Applier {
 public:
  explicit EventApplier(OpenTable& table) : table_(table), entity_(table.entity) {}

  bool prepare_first_copy(Snapshot& /*snapshot*/, Stop /*stop*/) override { return false; }

  void copy(Snapshot& snapshot, const CopyJob& job, MemoryBudget& /*budget*/, Stop stop) override {
    if (table_.follows_refusal) {
      EventCopier(table_, snapshot, EventSender::Mode::rehearse, stop).run(job, stop);
    }
    entity_.note_copy(EventTarget::CopyStage::started);
    try {
      EventCopier(table_, snapshot, EventSender::Mode::send, stop).run(job, stop);
    } catch (...) {
      entity_.note_copy(EventTarget::CopyStage::aborted);
      throw;
    }
    entity_.note_copy(EventTarget::CopyStage::completed);
  }

  void refresh(const Rows& keys, Stop stop) override {
    EventSender(table_, table_.mapping, stop).refresh(keys, stop);
  }

  void begin_copy(JournalConsumer& log, Stop /*stop*/) override { log.state().begin_event_copy(); }

  // Any try after the first reads a later moment, and some changes then repeat what it has shown.
  std::unique_ptr<Snapshot> open_copy(JournalConsumer& log, Stop stop) override {
    EntityState& state = log.state();
    const bool is_first = state.is_first_event_copy();
    // It has sent nothing and cannot begin without capture, which may be waiting for the room that
    // this entity's place in the journal holds.
    if (const auto problem = log.capture_problem(); problem && is_first) {
      state.give_up_place();
      throw Error(*problem);
    }
    if (state->chunk_count == 0) {
      table_.wait_for_writers(stop);
      if (!is_first) log.catch_up(stop);
    }
    auto snapshot = entity_.source->reader().open_snapshot(Consistency::shared, stop);
    if (state->chunk_count == 0) {
      const std::vector<std::string> chunks = snapshot->split(entity_.config.table, stop);
      const Offset end = is_first ? log.await_capture(stop) : 0;
      state.split_event_copy(chunks, snapshot->moment().visible, end);
    }
    return snapshot;
  }

  void discard_chunks(JournalConsumer& log, Snapshot& /*snapshot*/, Stop /*stop*/) override {
    log.state().forget_chunks();
  }

  Offset first_patchable_entry(JournalConsumer& /*log*/, Stop /*stop*/) override {
    return EntityRecord::never;
  }

  void apply(JournalConsumer& log, EntryBatch& batch, MemoryBudget::Grant& /*memory*/,
             Stop stop) override {
    // Consumers would get a batch twice if it were cut short, so a stop leaves it time to end.
    throw_if_stopped(stop);
    const Grace grace(stop, std::chrono::seconds(3));
    if (!changes_) changes_.emplace(table_, log.state().record());
    const std::string resend_reason = changes_->send(batch.entries, grace.token());
    if (resend_reason.empty()) return;
    // The checkpoint must not pass the reason unless the resend is saved with it.
    log.state().resend(resend_reason, batch.entries.size());
    throw Reopen{};
  }

 private:
  OpenTable& table_;
  const Entity& entity_;
  std::optional<ChangeSender> changes_;
};

}  // namespace

std::unique_ptr<Applier> make_event_applier(OpenTable& table, Stop /*stop*/) {
  return std::make_unique<EventApplier>(table);
}

}  // namespace rowtide
