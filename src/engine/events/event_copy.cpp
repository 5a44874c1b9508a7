#include "engine/events/event_copy.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/events/event_sender.h"

namespace rowtide {
namespace {

// The target queues events by itself, so larger batches would only take memory.
constexpr std::size_t most_batch_bytes = mebibyte;

// Keeps one row back, because the last one is marked as such.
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
      snapshot_.read(table_.mapping.selection, chunk, limit, take, stop);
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

}  // namespace

void note_copy(const Entity& entity, EventTarget::CopyStage stage) {
  if (EventTarget* events = entity.target->events()) {
    events->note_copy(entity.owner, entity.config.table, stage);
  }
}

void copy_as_events(OpenTable& table, Snapshot& snapshot, const CopyJob& job, Stop stop) {
  if (was_refused(table)) {
    EventCopier(table, snapshot, EventSender::Mode::rehearse, stop).run(job, stop);
  }
  note_copy(table.entity, EventTarget::CopyStage::started);
  try {
    EventCopier(table, snapshot, EventSender::Mode::send, stop).run(job, stop);
  } catch (...) {
    note_copy(table.entity, EventTarget::CopyStage::aborted);
    throw;
  }
  note_copy(table.entity, EventTarget::CopyStage::completed);
}

}  // namespace rowtide
