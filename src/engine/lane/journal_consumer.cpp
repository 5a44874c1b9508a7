#include "engine/lane/journal_consumer.h"

#include <algorithm>

#include "base/log.h"
#include "engine/failpoint.h"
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

JournalConsumer::JournalConsumer(OpenTable& table, EntityState& state, Applier& applier,
                                 const LogAccess& log, MemoryBudget& budget)
    : table_(table),
      state_(state),
      applier_(applier),
      log_(log),
      budget_(budget),
      stream_(table.entity.stream()) {}

bool JournalConsumer::apply_batch(Stop stop) {
  require_no_gap();
  if (state_.distrusts_until_caught_up()) {
    if (!distrust_ends_at_) distrust_ends_at_ = issue_watermark(stop);
    if (const auto offset = locate(*distrust_ends_at_)) {
      state_.distrust_until(*offset);
      distrust_ends_at_.reset();
    }
  }
  state_.settle_key_doubt();
  const Offset end = journal_end();
  if (state_->checkpoint == end) return false;

  auto memory = budget_.reserve(table_.entity.config.changes.batch.bytes * copies_of_a_batch, stop);
  EntryBatch batch = read_batch(memory.bytes());
  table_.confirm_rules(stop);
  const Offset batch_end = state_->checkpoint + batch.entries.size();
  if (failpoint::is_planted("checkpoint_before_write")) EntityState(state_).advance(batch_end);
  std::optional<Transaction> latest;
  try {
    latest = applier_.apply(*this, batch, memory, stop);
  } catch (const LayoutChanged&) {
    distrust_until_caught_up();  // The catalog shows no change if it has been undone since.
    throw;
  }

  state_.advance(batch_end);
  state_.settle_key_doubt();
  log_.retention.hold(state_->id, stream_, batch_end);
  gathers_until_ = std::chrono::steady_clock::now();
  if (batch_end >= end) gathers_until_ += table_.entity.target->traits().least_interval;

  table_.status.update([&](EntityStatus& status) {
    status.changes_applied += batch.changes;
    if (latest) {
      status.lag = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now() -
                                                                 latest->committed_at);
    }
  });
  return true;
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
EntryBatch JournalConsumer::read_batch(std::size_t most_weight) const {
  const std::size_t most_changes = table_.entity.config.changes.batch.rows;
  EntryBatch batch;
  read(state_->checkpoint, [&](std::string_view entry) {
    const EntryHeader header = read_entry_header(entry);
    batch.entries.push_back(batch.arena.keep(entry));
    batch.changes += header.changes;
    batch.weight += (entry.size() + header.cells * sizeof(Cell)) * copies_of_a_batch;
    const Offset end = state_->checkpoint + batch.entries.size();
    if (end == state_->unsettled_until || end == state_->sent_until) return false;
    // The last quarter is kept for finishing a transaction.
    if (!header.ends_transaction) return batch.weight < most_weight;
    return batch.weight < most_weight / 4 * 3 && batch.changes < most_changes;
  });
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
