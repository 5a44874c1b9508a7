#include "engine/lane/journal_consumer.h"

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "base/stop.h"
#include "engine/failpoint.h"
#include "engine/lane/documents.h"
#include "engine/lane/signals.h"
#include "engine/schema/mend.h"

namespace rowtide {
namespace {

// A batch is in memory as entries, folded, mapped and encoded, all at once.
constexpr std::size_t copies_of_a_batch = 4;

}  // namespace

std::string find_gap(const EntityRecord& record, const LaneContext& context) {
  const Journal::Range held = context.journal.range(to_string(record.table));
  if (record.history != context.journal.history()) {
    const std::string reason = context.capture.gap_reason();
    return reason.empty() ? "the journal had a gap, or was damaged, lost or restored" : reason;
  }
  if (record.checkpoint < held.first) return "the journal was full, or trimmed past its checkpoint";
  return {};
}

void read_journal(const EntityRecord& record, const LaneContext& context, Offset from,
                  const JournalReader::Visitor& visit) {
  try {
    context.journal.read(to_string(record.table), from, visit);
  } catch (const Error& error) {
    if (error.problem().code != "journal.damaged") throw;
    const std::string gap = find_gap(record, context);
    if (gap.empty()) log::error(record.id, error.problem());
    throw NeedsResync(gap.empty() ? "the journal is damaged" : gap);
  }
}

void plan_resend(EntityRecord& record, const std::string& reason, Store& store) {
  EntityRecord next = record;
  next.phase = EntityRecord::Phase::copying;
  next.chunk_count = 0;
  next.resync_reason = reason;
  failpoint::around("resync", record.id, [&] { store.save_entity(next); });
  record = std::move(next);
  log::warn(record.id, {.code = "entity.resync",
                        .summary = "Its rows are being sent again (resync).",
                        .cause = reason});
}

JournalConsumer::JournalConsumer(OpenTable& table, EntityRecord& record, const LaneContext& context,
                                 Stop stop)
    : table_(table), record_(record), context_(context), stream_(table.entity.stream()) {
  const EntityConfig::Changes& config = table.entity.config.changes;
  if (table.entity.takes_events()) {
    event_applier_.emplace(table, record);
  } else {
    row_writer_.emplace(table, config.method, config.batch, stop);
    if (table.entity.conflict_winner) conflicts_.emplace(table, record, context, *row_writer_);
  }
}

bool JournalConsumer::apply_batch(Stop stop) {
  if (const std::string gap = find_gap(record_, context_); !gap.empty()) throw NeedsResync(gap);
  locate_settling_point(stop);
  drop_settled_doubt();
  const Offset journal_end = context_.journal.range(stream_).end;
  if (record_.checkpoint == journal_end) return false;

  auto grant =
      context_.budget.reserve(table_.entity.config.changes.batch.bytes * copies_of_a_batch, stop);
  Batch batch = read_batch(grant.bytes() / copies_of_a_batch);
  table_.confirm_rules(stop);
  const Offset batch_end = record_.checkpoint + batch.entries.size();
  if (failpoint::is_planted("checkpoint_before_write")) {
    context_.store.save_checkpoint(record_.id, batch_end);
  }
  std::optional<Transaction> latest;
  try {
    latest = event_applier_ ? deliver_events(batch, stop) : deliver_rows(batch, grant, stop);
  } catch (const LayoutChanged&) {
    // The catalog may show no change, if it has been undone since.
    record_.unsettled_until = until_caught_up;
    throw;
  }

  failpoint::around("checkpoint", record_.id,
                    [&] { context_.store.save_checkpoint(record_.id, batch_end); });
  record_.checkpoint = batch_end;
  drop_settled_doubt();
  context_.retention.hold(record_.id, stream_, batch_end);
  gathers_until_ = std::chrono::steady_clock::now();
  if (batch_end >= journal_end) gathers_until_ += table_.entity.target->least_interval();

  table_.status.update([&](EntityStatus& status) {
    status.changes_applied += batch.changes;
    if (latest) {
      status.lag = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now() -
                                                                 latest->committed_at);
    }
  });
  return true;
}

std::chrono::milliseconds JournalConsumer::time_to_gather() const {
  using std::chrono::milliseconds;
  const auto left = gathers_until_ - std::chrono::steady_clock::now();
  return std::max(std::chrono::ceil<milliseconds>(left), milliseconds(0));
}

JournalConsumer::Batch JournalConsumer::read_batch(std::size_t most_weight) {
  const std::size_t most_changes = table_.entity.config.changes.batch.rows;
  Batch batch;
  const auto take = [&](std::string_view entry) {
    const EntryHeader header = read_entry_header(entry);
    batch.entries.push_back(batch.arena.keep(entry));
    batch.changes += header.changes;
    batch.weight += entry.size() + header.cells * sizeof(Cell);
    const Offset end = record_.checkpoint + batch.entries.size();
    if (end == record_.unsettled_until || end == record_.sent_until) return false;
    // The last quarter is kept for finishing a transaction.
    if (!header.ends_transaction) return batch.weight < most_weight;
    return batch.weight < most_weight / 4 * 3 && batch.changes < most_changes;
  };
  read_journal(record_, context_, record_.checkpoint, take);
  return batch;
}

Fold::Mode JournalConsumer::fold_mode() const {
  if (record_.checkpoint < record_.unsettled_until) return Fold::Mode::any_layout;
  if (!table_.mapping.key_is_enforced) return Fold::Mode::by_key;
  const bool patches = record_.checkpoint >= record_.patches_from && table_.quarantine.empty() &&
                       table_.entity.source->logs_all_changed_values() &&
                       table_.mapping.where.empty() &&
                       table_.entity.config.on_duplicate_key != OnDuplicateKey::skip;
  return patches ? Fold::Mode::by_patch : Fold::Mode::by_value;
}

std::optional<Transaction> JournalConsumer::deliver_rows(Batch& batch, MemoryBudget::Grant& grant,
                                                         Stop stop) {
  Fold fold(table_.mapping.selection, *record_.shape, fold_mode(), batch.changes,
            table_.entity.keeps_departed_rows());
  fold.distrust(record_.mend.unread);
  const Rows values = read_as_columns(batch.entries, table_, fold);
  heed_parts(fold.parts(), stop);
  guard_inserts(fold, record_.checkpoint + batch.entries.size(), stop);
  batch.changes = fold.changes();
  if (conflicts_) {
    conflicts_->deliver(batch.entries, fold, stop);
  } else {
    Folded changes = fold.result();
    // Emptying the table now would take rows that are to stay, but have yet to be listed.
    if (changes.truncated && !record_.mend.kept.empty()) {
      changes.truncated = false;
      record_.mend.vacated.emplace_back();
      context_.store.save_entity(record_);
    }
    if (changes.marked.empty() && changes.patches.empty())
      grant.shrink_to(batch.weight * copies_of_a_batch);
    row_writer_->apply(changes, stop);
    table_.recent_transactions = std::move(changes.transactions);
  }
  // A refused row leaves its older version on the target, even after it is discarded.
  if (!table_.quarantine.empty() && record_.patches_from != EntityRecord::never) {
    record_.patches_from = EntityRecord::never;
    context_.store.save_entity(record_);
  }
  return fold.latest();
}

// The mend is saved first, because the checkpoint must not pass its cause without it.
void JournalConsumer::heed_parts(const Fold::Parts& parts, Stop stop) {
  if (parts.needs_confirming) table_.confirm_schema(stop);
  const Entity& entity = table_.entity;
  Mend mend;
  for (const std::string& id : parts.truncated)
    add_departure(mend, entity, *table_.schema.part(id));
  if (entity.keeps_departed_rows()) {
    // Nothing is known of the bounds of a part that came and went between two looks.
    for (const std::string& id : parts.departed) {
      if (std::ranges::count(record_.mend.kept_parts, id) == 0) add_departure(mend, entity, {id});
    }
    for (const std::string& name : parts.doubted) table_.add_warning(unplaced_changes(name));
  }
  if (mend.empty()) return;
  add_to(record_.mend, mend);
  context_.store.save_entity(record_);
}

std::optional<Transaction> JournalConsumer::deliver_events(const Batch& batch, Stop stop) {
  // Consumers would get a batch that is cut short twice.
  throw_if_stopped(stop);
  const Grace grace(stop, std::chrono::seconds(3));
  const auto [latest, resend_reason] = event_applier_->apply(batch.entries, grace.token());
  if (resend_reason.empty()) return latest;
  // The checkpoint must not pass the reason unless the resend is saved with it.
  EntityRecord next = record_;
  next.checkpoint += batch.entries.size();
  plan_resend(next, resend_reason, context_.store);
  record_ = std::move(next);
  throw SchemaChanged{};
}

void JournalConsumer::guard_inserts(Fold& fold, Offset batch_end, Stop stop) {
  const OnDuplicateKey policy = table_.entity.config.on_duplicate_key;
  if (policy == OnDuplicateKey::upsert || fold.saw_truncate()) return;
  // Until a resync or a mend has swept, the row in the way may be one that the source has deleted.
  if (record_.phase == EntityRecord::Phase::sweeping || !record_.mend.empty()) return;
  const Rows keys = fold.inserted_keys(policy == OnDuplicateKey::skip);
  if (policy == OnDuplicateKey::skip) {
    const std::vector<bool> taken = ExistingKeys(table_, stop).taken(keys, stop);
    for (std::size_t row = 0; row < keys.size(); ++row) {
      if (taken[row]) fold.forget(keys[row]);
    }
    return;
  }

  // Our own rows must not count as duplicates when changes come a second time.
  if (fold.saw_restart()) {
    record_.unsettled_until = until_caught_up;
    settling_watermark_.reset();
  } else if (record_.checkpoint >= record_.unsettled_until && !keys.empty()) {
    ExistingKeys(table_, stop).require_free(keys, stop);
    record_.unsettled_until = batch_end;
  } else {
    return;
  }
  context_.store.save_entity(record_);
}

void JournalConsumer::locate_settling_point(Stop stop) {
  if (record_.unsettled_until != until_caught_up) return;
  if (!settling_watermark_) settling_watermark_ = issue_watermark(stop);
  if (const auto offset = locate(*settling_watermark_)) {
    record_.unsettled_until = *offset;
    context_.store.save_entity(record_);
    settling_watermark_.reset();
  }
}

void JournalConsumer::drop_settled_doubt() {
  if (!record_.shape->doubts_key || record_.checkpoint < record_.unsettled_until) return;
  record_.shape->doubts_key = false;
  context_.store.save_entity(record_);
}

std::optional<Offset> JournalConsumer::locate(Watermark& watermark) const {
  if (!watermark.offset && context_.capture.has_passed(watermark.id)) {
    // A watermark also passes in a gap.
    if (const std::string gap = find_gap(record_, context_); !gap.empty()) throw NeedsResync(gap);
    watermark.offset = context_.journal.range(stream_).end;
  }
  return watermark.offset;
}

bool JournalConsumer::has_reached(Watermark& watermark) const {
  const std::optional<Offset> offset = locate(watermark);
  return offset && record_.checkpoint >= *offset && record_.unsettled_until != until_caught_up;
}

void JournalConsumer::settle_conflicts(Stop stop) {
  Quarantine& quarantine = table_.quarantine;
  if (row_writer_ && quarantine.has_new_conflicts()) {
    row_writer_->refresh(
        quarantine.keys(Quarantine::Which::conflicts, table_.mapping.selection.key.size()),
        table_.recent_transactions, stop);
    quarantine.retried();
  }
  if (table_.entity.config.on_bad_row != OnBadRow::stop) return;
  if (const auto problem = quarantine.first_conflict()) throw RowRefused(*problem);
}

}  // namespace rowtide
