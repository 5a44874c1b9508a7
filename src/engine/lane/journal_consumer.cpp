#include "engine/lane/journal_consumer.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <limits>

#include "base/log.h"
#include "base/threads.h"
#include "engine/failpoint.h"
#include "engine/group/target_transaction.h"
#include "engine/lane/signals.h"
#include "state/journal/entry.h"

namespace rowtide {
namespace {

// A batch is in memory as entries, folded, mapped and encoded, all at once.
constexpr std::size_t copies_of_a_batch = 4;

}  // namespace

std::string find_gap(const EntityRecord& record, const LogAccess& log) {
  const Journal::Range held = log.journal.range(to_string(record.table));
  if (record.history != log.journal.history()) {
    const std::string reason = log.capture.gap_reason();
    return reason.empty() ? "the journal had a gap, or was damaged, lost or restored" : reason;
  }
  if (record.checkpoint < held.first) return "the journal was full, or trimmed past its checkpoint";
  return {};
}

TableSession& OwnSession::get(const Entity& entity) {
  if (!session_) {
    session_ = entity.target->tables()->open_session({.is_atomic = true});
    session_->limit_lock_waits(usual_lock_wait);
  }
  return *session_;
}

JournalConsumer::JournalConsumer(OpenTable& table, EntityState& state, Applier& applier,
                                 const LogAccess& log, MemoryBudget& budget,
                                 OwnSession& own_session)
    : table_(table),
      state_(state),
      applier_(applier),
      log_(log),
      budget_(budget),
      stream_(table.entity.stream()),
      own_session_(own_session) {}

void JournalConsumer::review(Stop stop) {
  require_no_gap();
  if (state_.distrusts_until_caught_up()) {
    if (!distrust_ends_at_) distrust_ends_at_ = issue_watermark(stop);
    if (const auto offset = locate(*distrust_ends_at_)) {
      state_.distrust_until(*offset);
      distrust_ends_at_.reset();
    }
  }
  if (!has_written()) state_.settle_key_doubt();
}

bool JournalConsumer::apply_batch(Stop stop) {
  review(stop);
  if (applier_.transaction_part() != nullptr) return apply_transaction(stop);
  absl::Cleanup undo = [this] { end_transaction(/*has_committed=*/false); };
  if (!write_batch(std::numeric_limits<Cut>::max(), stop)) return false;
  const Offset end = state_.position();
  state_.end_transaction(/*has_committed=*/false);
  state_.advance(end);
  std::move(undo).Cancel();
  note_committed();
  state_.settle_key_doubt();
  return true;
}

// A first try may only find out which span the next entry is in.
bool JournalConsumer::apply_transaction(Stop stop) {
  while (has_backlog() && next_cut_ < horizon()) {
    if (on_applying_alone_) on_applying_alone_();
    TargetTransaction transaction(own_session_.get(table_.entity), {this});
    if (transaction.run(std::min(horizon(), cuts::end_of(next_cut_, stride())), stop)) return true;
  }
  return false;
}

bool JournalConsumer::write_until(Cut until, Stop stop) {
  bool has_entries = false;
  written_.next_cut = std::max(written_.next_cut, next_cut_);
  while (written_.next_cut < until && write_batch(until, stop)) {
    has_entries = true;
    // What such a target does to make a commit safe to repeat grows with the commit.
    if (!table_.entity.target->traits().has_transactions) break;
  }
  return has_entries;
}

bool JournalConsumer::write_batch(Cut until, Stop stop) {
  if (!has_backlog()) {
    written_.next_cut = until;
    return false;
  }
  auto memory = budget_.reserve(table_.entity.config.changes.batch.bytes * copies_of_a_batch, stop);
  EntryBatch batch = read_batch(memory.bytes(), until);
  if (batch.entries.empty()) return false;
  table_.confirm_rules(stop);
  if (failpoint::is_planted("checkpoint_before_write"))
    EntityState(state_).advance(state_.position() + batch.entries.size());
  try {
    applier_.apply(*this, batch, memory, stop);
  } catch (const LayoutChanged&) {
    distrust_until_caught_up();  // The catalog shows no change if it has been undone since.
    throw;
  }
  written_.changes += batch.changes;
  state_.note_written(batch.entries.size());
  return true;
}

void JournalConsumer::end_transaction(bool has_committed) {
  const bool has_moved = has_committed && has_written();
  state_.end_transaction(has_committed);
  if (has_committed) next_cut_ = std::max(next_cut_, written_.next_cut);
  if (has_moved) note_committed();
  written_ = {};
}

void JournalConsumer::note_committed() {
  const Written written = std::exchange(written_, {});
  log_.retention.hold(state_->id, stream_, state_->checkpoint);
  gathers_until_ = std::chrono::steady_clock::now();
  if (!written.leaves_backlog) gathers_until_ += table_.entity.target->traits().least_interval;
  table_.status.update([&](EntityStatus& status) { status.changes_applied += written.changes; });
}

std::optional<Cut> JournalConsumer::present_horizon(Stop stop) {
  constexpr std::chrono::seconds patience{1};
  if (capture_problem() || (overdue_ && !log_.capture.has_passed(overdue_->id)))
    return std::nullopt;
  overdue_ = issue_watermark(stop);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!log_.capture.has_passed(overdue_->id)) {
    if (std::chrono::steady_clock::now() > deadline) return std::nullopt;
    sleep_for(std::chrono::milliseconds(1), stop);
  }
  return horizon();
}

void JournalConsumer::apply_during(const std::function<void(Stop)>& work, Stop stop) {
  std::stop_source done;
  ThreadGroup helper(stop);
  helper.start([&](Stop helper_stop) {
    const absl::Cleanup tell = [&] { done.request_stop(); };
    work(helper_stop);
  });
  while (sleep_unless_stopped(time_to_gather() + std::chrono::milliseconds(10), done.get_token())) {
    drain(stop);
  }
  helper.join();
}

void JournalConsumer::drain(Stop stop) {
  for (const Offset end = journal_end(); state_->checkpoint < end && apply_batch(stop);) {
  }
}

void JournalConsumer::catch_up(Stop stop) {
  for (Watermark watermark = issue_watermark(stop); !has_reached(watermark);) {
    if (apply_batch(stop)) continue;
    if (const auto problem = capture_problem()) throw Error(*problem);
    sleep_for(std::chrono::milliseconds(2), stop);
  }
}

std::chrono::milliseconds JournalConsumer::time_to_gather() const {
  using std::chrono::milliseconds;
  const auto left = gathers_until_ - std::chrono::steady_clock::now();
  return std::max(std::chrono::ceil<milliseconds>(left), milliseconds(0));
}

void JournalConsumer::distrust_until_caught_up() {
  state_.distrust_until_caught_up();
  distrust_ends_at_.reset();
}

// A batch ends where the entries must be treated otherwise, and if it can, with a transaction.
EntryBatch JournalConsumer::read_batch(std::size_t most_weight, Cut until) {
  const std::size_t most_changes = table_.entity.config.changes.batch.rows;
  const Offset last = journal_end();
  EntryBatch batch;
  read(state_.position(), [&](std::string_view entry) {
    const EntryHeader header = read_entry_header(entry);
    written_.next_cut = header.cut;
    if (header.cut >= until) return false;
    batch.entries.push_back(batch.arena.keep(entry));
    batch.changes += header.changes;
    batch.weight += (entry.size() + header.cells * sizeof(Cell)) * copies_of_a_batch;
    const Offset end = state_.position() + batch.entries.size();
    if (end == state_->unsettled_until || end == state_->sent_until) return false;
    // The last quarter is kept for finishing a transaction.
    if (!header.ends_transaction) return batch.weight < most_weight;
    return batch.weight < most_weight / 4 * 3 && batch.changes < most_changes;
  });
  written_.leaves_backlog = state_.position() + batch.entries.size() < last;
  return batch;
}

std::optional<Offset> JournalConsumer::locate(Watermark& watermark) const {
  if (!watermark.offset && log_.capture.has_passed(watermark.id)) {
    require_no_gap();  // A watermark also passes in a gap.
    watermark.offset = journal_end();
  }
  return watermark.offset;
}

bool JournalConsumer::has_reached(Watermark& watermark) const {
  const std::optional<Offset> offset = locate(watermark);
  return offset && state_->checkpoint >= *offset && !state_.distrusts_until_caught_up();
}

Offset JournalConsumer::await_capture(const Watermark& watermark, Stop stop) {
  log_.capture.wait_for(watermark.id, stop);
  return journal_end();
}

void JournalConsumer::require_no_gap() const {
  const std::string gap = find_gap(state_.record(), log_);
  if (!gap.empty()) throw NeedsResync(gap);
}

void JournalConsumer::read(Offset from, const JournalReader::Visitor& visit) const {
  try {
    log_.journal.read(stream_, from, visit);
  } catch (const JournalDamaged& damage) {
    require_no_gap();
    log::error(state_->id, damage.problem());
    throw NeedsResync("the journal is damaged");
  }
}

}  // namespace rowtide
