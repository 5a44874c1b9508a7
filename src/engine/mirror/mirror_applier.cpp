#include "engine/mirror/mirror_applier.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/group/truncates.h"
#include "engine/lane/documents.h"
#include "engine/lane/journal_consumer.h"
#include "engine/mirror/conflicts.h"
#include "engine/mirror/copy.h"
#include "engine/mirror/existing_keys.h"
#include "engine/mirror/key_join.h"
#include "engine/mirror/row_writer.h"
#include "engine/schema/mend.h"

namespace rowtide {
namespace {

class MirrorApplier final : public Applier, TransactionPart {
 public:
  MirrorApplier(OpenTable& table, Stop stop)
      : table_(table), entity_(table.entity), config_(entity_.config) {
    if (!entity_.applies_whole_transactions()) writer(stop);
  }

  bool prepare_first_copy(Snapshot& snapshot, Stop stop) override {
    if (table_.open_reader(stop)->is_empty(stop)) return true;
    if (config_.existing == Existing::empty) {
      writer(stop).empty(stop);
      table_.ownership.settle(Ownership::State::own);
      return true;
    }
    // Once the copy has begun, our own rows cannot be told from those that were there.
    if (config_.on_duplicate_key == OnDuplicateKey::fail) {
      ExistingKeys existing(table_, stop);
      const auto require_free = [&](const Rows& keys, const Rows& /*filtered*/) {
        existing.require_free(keys, stop);
      };
      scan_source_keys(entity_, table_.mapping, snapshot, snapshot.split(config_.table, stop),
                       require_free, stop);
    }
    return false;
  }

  void copy(Snapshot& snapshot, const CopyJob& job, MemoryBudget& budget, Stop stop) override {
    copy_chunks(table_, snapshot, job, budget, stop);
  }

  void refresh(const Rows& keys, Stop stop) override {
    writer(stop).refresh(keys, table_.recent_transactions, stop);
  }

  void begin_copy(JournalConsumer& log, Stop stop) override {
    if (follows_while_copying(log.state())) return log.state().await_copy();
    table_.wait_for_writers(stop);
    const auto snapshot = open_snapshot(stop);
    const bool is_empty = log.state().is_resync() ? table_.open_reader(stop)->is_empty(stop)
                                                  : prepare_first_copy(*snapshot, stop);
    log.state().begin_copy(snapshot->split(config_.table, stop), is_empty);
    if (is_empty && table_.ownership.state() != Ownership::State::own) {
      table_.ownership.settle(Ownership::State::own);
    }
  }

  std::unique_ptr<Snapshot> open_copy(JournalConsumer& log, Stop stop) override {
    EntityState& state = log.state();
    if (state->chunk_count == 0) {
      state.stage_refill(log.await_capture(stop));
      wait_for_writers(log, stop);
      const bool is_empty = state.is_resync() && state->sweep != Sweep::none &&
                            table_.open_reader(stop)->is_empty(stop);
      state.begin_copy(open_snapshot(stop)->split(config_.table, stop), is_empty);
      if (is_empty && table_.ownership.state() != Ownership::State::own)
        table_.ownership.settle(Ownership::State::own);
    }
    return open_snapshot(stop);
  }

  void discard_chunks(JournalConsumer& log, Snapshot& snapshot, Stop stop) override {
    EntityState& state = log.state();
    if (!state->mend.unread.empty()) wait_for_writers(log, stop);
    state.begin_copy(snapshot.split(config_.table, stop), state->target_was_empty);
  }

  Offset first_patchable_entry(JournalConsumer& log, Stop stop) override {
    if (!logs_all_changed_values_) return EntityRecord::never;
    if (log.state()->target_was_empty) return log.state()->checkpoint;
    if (!table_.quarantine.empty()) return EntityRecord::never;
    // The copy can miss a row that an update moves, and then a stale one stays until that update.
    return log.await_capture(stop);
  }

  // A first copy has nothing to keep in step, and one into an empty table counts on it being so.
  bool follows_while_copying(const EntityState& state) const override {
    using Phase = EntityRecord::Phase;
    if (entity_.conflict_winner || table_.has_made_table ||
        table_.ownership.state() == Ownership::State::uncounted) {
      return false;
    }
    if (state->phase == Phase::following || state->phase == Phase::sweeping) return true;
    const bool is_split = state->phase == Phase::copying && state->chunk_count > 0;
    return state.is_resync() && !(is_split && state->target_was_empty);
  }

  TransactionPart* transaction_part() override {
    return entity_.applies_whole_transactions() ? this : nullptr;
  }

  void apply(JournalConsumer& log, EntryBatch& batch, MemoryBudget::Grant& memory,
             Stop stop) override {
    EntityState& state = log.state();
    Fold fold(table_.mapping.selection, *state->shape, fold_mode(state), batch.changes,
              entity_.keeps_departed_rows());
    fold.distrust(state->mend.unread);
    if (!entity_.conflict_winner) fold.leave_out_generated();
    const Rows values = read_as_columns(batch.entries, table_, fold);
    // The mend is saved first, because the checkpoint must not pass its cause without it.
    state.owe_mend(mend_for_parts(fold, state->mend, stop));
    const Offset batch_end = state.position() + batch.entries.size();
    batch.changes = fold.changes();
    if (truncated_at_ && batch_end <= *truncated_at_) return;
    guard_inserts(log, fold, batch_end, stop);
    // A chunk that is read later must not bring back an older row.
    if (state->phase == EntityRecord::Phase::copying || !state->mend.unread.empty())
      entity_.source->reader().await_visible(fold.transactions(), stop);
    if (entity_.conflict_winner) {
      if (!conflicts_) conflicts_ = std::make_unique<Conflicts>(table_, log, writer(stop));
      conflicts_->deliver(batch.entries, fold, stop);
    } else {
      Folded changes = fold.result();
      add_generated(changes.inserts, changes.marked, stop);
      add_generated(changes.upserts, changes.marked, stop);
      changes.truncated &= !std::exchange(truncated_at_, std::nullopt);
      // Emptying the table now would take rows that are to stay, but have yet to be listed.
      if (changes.truncated && !state->mend.kept.empty()) {
        changes.truncated = false;
        state.owe_mend({.vacated = {Bounds()}});
      }
      if (changes.marked.empty() && changes.patches.empty()) memory.shrink_to(batch.weight);
      (shared_writer_ ? *shared_writer_ : writer(stop)).apply(changes, stop);
      has_later_rows_ |= !state.trusts_log() && !changes.marked.empty();
      table_.recent_transactions = std::move(changes.transactions);
    }
    // A refused row leaves its older version on the target, even after it is discarded.
    if (!table_.quarantine.empty()) state.stop_patching();
  }

 private:
  void attach(TableSession& session, Stop stop) override {
    if (shared_writer_ && &shared_writer_->session() == &session) return;
    shared_writer_.emplace(table_, config_.changes.method, config_.changes.batch, session, stop);
  }

  void begin(JournalConsumer& log, Cut until, Stop stop) override {
    has_later_rows_ = false;
    shared_writer_->forget_late_lookups();
    if (!table_.references.any() || entity_.keeps_departed_rows()) return;
    truncated_at_ = find_last_truncate(log, until);
    if (truncated_at_) shared_writer_->truncate(stop);
  }

  bool retry_deletes(Stop stop) override { return shared_writer_->retry_deletes(stop); }
  bool retry_puts(Stop stop) override { return shared_writer_->retry_puts(stop); }

  Doubts doubts() const override {
    return {has_later_rows_ || shared_writer_->has_late_lookups(), shared_writer_->has_clashes()};
  }

  void finish(JournalConsumer& log, bool may_park, Stop stop) override {
    shared_writer_->finish(may_park, stop);
    if (!table_.quarantine.empty()) log.state().stop_patching();
  }

  void end(bool has_committed) override {
    truncated_at_.reset();
    if (shared_writer_) shared_writer_->end(has_committed);
  }

  // Commits each write by itself.
  RowWriter& writer(Stop stop) {
    if (!writer_) {
      writer_ =
          std::make_unique<RowWriter>(table_, config_.changes.method, config_.changes.batch, stop);
    }
    return *writer_;
  }

  void wait_for_writers(JournalConsumer& log, Stop stop) {
    const auto wait = [this](Stop wait_stop) { table_.wait_for_writers(wait_stop); };
    follows_while_copying(log.state()) ? log.apply_during(wait, stop) : wait(stop);
  }

  std::unique_ptr<Snapshot> open_snapshot(Stop stop) const {
    return entity_.source->reader().open_snapshot(Consistency::per_chunk, stop);
  }

  Fold::Mode fold_mode(const EntityState& state) const {
    if (!state.trusts_log()) return Fold::Mode::any_layout;
    if (!table_.mapping.key_is_enforced) return Fold::Mode::by_key;
    const bool patches = state.position() >= state->patches_from && table_.quarantine.empty() &&
                         logs_all_changed_values_ && table_.mapping.where.empty() &&
                         config_.on_duplicate_key != OnDuplicateKey::skip;
    return patches ? Fold::Mode::by_patch : Fold::Mode::by_value;
  }

  // Where the source cannot generate what the log left out, the rows' keys join `marked`.
  void add_generated(Rows& rows, Rows& marked, Stop stop) const {
    const Selection& selection = table_.mapping.selection;
    if (std::ranges::none_of(selection.columns, &Column::generated)) return;
    Rows whole(rows.width());
    Rows lacking(rows.width());
    for (const Row row : rows)
      (std::ranges::any_of(row, &Cell::is_unchanged) ? lacking : whole).append(row);
    if (lacking.empty()) return;
    std::optional<Rows> generated = entity_.source->reader().generate(selection, lacking, stop);
    if (generated) {
      for (const Row row : whole) generated->append(row);
      rows = std::move(*generated);
    } else {
      for (const Row row : lacking) marked.append(row, selection.key);
      rows = std::move(whole);
    }
  }

  Mend mend_for_parts(const Fold& fold, const Mend& owed, Stop stop) {
    const Fold::Parts& parts = fold.parts();
    if (!parts.departed.empty()) {
      table_.confirm_schema(stop);
    } else if (parts.is_redefined) {
      table_.confirm_schema_since(fold.transactions(), stop);
    }
    Mend mend;
    for (const std::string& id : parts.truncated) {
      add_departure(mend, entity_, *table_.schema.part(id));
    }
    if (!entity_.keeps_departed_rows()) return mend;
    // Nothing is known of the bounds of a part that came and went between two polls.
    for (const std::string& id : parts.departed) {
      if (std::ranges::count(owed.kept_parts, id) == 0) add_departure(mend, entity_, {id});
    }
    for (const std::string& name : parts.doubted) table_.add_warning(unplaced_changes(name));
    return mend;
  }

  // Carries out `on_duplicate_key` for the batch's inserts.
  void guard_inserts(JournalConsumer& log, Fold& fold, Offset batch_end, Stop stop) {
    EntityState& state = log.state();
    const OnDuplicateKey policy = config_.on_duplicate_key;
    if (policy == OnDuplicateKey::upsert || fold.saw_truncate()) return;
    // Until a resync or a mend has swept, the row in the way may be one that the source has
    // deleted.
    if (state->phase != EntityRecord::Phase::following || !state->mend.empty()) return;
    const WriteLog* const uncommitted = shared_writer_ ? shared_writer_->uncommitted() : nullptr;
    const Rows keys = fold.inserted_keys(policy == OnDuplicateKey::skip);
    if (policy == OnDuplicateKey::skip) {
      const std::vector<bool> taken = ExistingKeys(table_, stop, uncommitted).taken(keys, stop);
      for (std::size_t row = 0; row < keys.size(); ++row) {
        if (taken[row]) fold.forget(keys[row]);
      }
    } else if (fold.saw_restart()) {
      // Our own rows must not count as duplicates when changes come a second time.
      log.distrust_until_caught_up();
    } else if (state.trusts_log() && !keys.empty()) {
      ExistingKeys(table_, stop, uncommitted).require_free(keys, stop);
      state.distrust_until(batch_end);
    }
  }

  OpenTable& table_;
  const Entity& entity_;
  const EntityConfig& config_;
  const bool logs_all_changed_values_ = entity_.source->traits().logs_all_changed_values;
  std::unique_ptr<RowWriter> writer_;
  std::optional<RowWriter> shared_writer_;  // In the session that it was last attached to.
  // The entry whose truncate begin() has carried out. What comes before it is not written.
  std::optional<Offset> truncated_at_;
  bool has_later_rows_ = false;
  std::unique_ptr<Conflicts> conflicts_;  // Uses `writer_`.
};

}  // namespace

std::unique_ptr<Applier> make_mirror_applier(OpenTable& table, Stop stop) {
  return std::make_unique<MirrorApplier>(table, stop);
}

}  // namespace rowtide
