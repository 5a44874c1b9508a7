#include "engine/reload/reload_applier.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "base/threads.h"
#include "engine/failpoint.h"
#include "engine/group/truncates.h"
#include "engine/lane/documents.h"
#include "engine/lane/journal_consumer.h"
#include "engine/lane/signals.h"
#include "engine/mirror/row_writer.h"
#include "engine/reload/checkpoint_table.h"
#include "engine/reload/tally.h"

namespace rowtide {

namespace {

// Finds whether an entry says that its transaction comes again from the start.
class RestartFinder final : public EntryVisitor {
 public:
  void restart() override { has_found = true; }

  void layout(const Layout& /*layout*/) override {}
  void transaction(const Transaction& /*transaction*/) override {}
  void change(const Change& /*change*/) override {}
  void truncate() override {}
  void invalidate(std::string_view /*reason*/) override {}

  bool has_found = false;
};

std::string checkpoint_text(const std::string& history, Offset offset) {
  return fmt::format("{}:{}", history, offset);
}

class ReloadApplier final : public Applier, TransactionPart {
 public:
  explicit ReloadApplier(OpenTable& table)
      : table_(table), entity_(table.entity), config_(entity_.config) {}

  bool prepare_first_copy(Snapshot& /*snapshot*/, Stop stop) override {
    return table_.open_reader(stop)->is_empty(stop);
  }

  void copy(Snapshot& snapshot, const CopyJob& job, MemoryBudget& budget, Stop stop) override {
    // A batch is with the reader, in the handoff, and with the writer in three forms.
    constexpr std::size_t batches = 5;
    const auto grant = budget.reserve(batches * config_.copy.batch.bytes, stop);
    const BatchLimit limit{config_.copy.batch.rows,
                           std::max<std::size_t>(1, grant.bytes() / batches)};
    const auto session = entity_.target->tables()->open_session({.is_atomic = true});
    RowWriter writer(table_, config_.copy.method, limit, *session, stop);
    for (int replays = 0;; ++replays) {
      try {
        load(snapshot, job, limit, writer, stop);
        for (const Problem& warning : session->commit(stop)) table_.add_warning(warning);
        break;
      } catch (const TransactionLost&) {
        if (replays == most_replays) throw;
        session->rollback(stop);
        writer.end(/*has_committed=*/false);
      }
    }
    failpoint::after("write", entity_.id);
    if (table_.ownership.state() != Ownership::State::own)
      table_.ownership.settle(Ownership::State::own);
    // A crash before this repeats the load, so it need not be in the same transaction.
    if (!checkpoint_after_load_.empty() && has_no_key()) {
      open_checkpoint(*session, writer, stop)->save(checkpoint_after_load_, stop);
      session->commit(stop);
    }
    for (const std::string& chunk : job.chunks) job.chunk_done(chunk);
  }

  void refresh(const Rows& /*keys*/, Stop /*stop*/) override {
    throw NeedsResync("its refused rows are tried again", Sweep::source_deleted);
  }

  void begin_copy(JournalConsumer& log, Stop /*stop*/) override { log.state().await_copy(); }

  std::unique_ptr<Snapshot> open_copy(JournalConsumer& log, Stop stop) override {
    // Once the table's writers have ended, a snapshot has all that the journal had before.
    const Offset checkpoint = log.await_capture(stop);
    table_.wait_for_writers(stop);
    table_.loaded_edits = describe_source_table(entity_, stop).edits;
    table_.loaded_at = std::chrono::steady_clock::now();
    auto snapshot = entity_.source->reader().open_snapshot(Consistency::shared, stop);
    log.state().begin_load(checkpoint, snapshot->moment().visible, log.await_capture(stop),
                           table_.loaded_edits);
    checkpoint_after_load_ = checkpoint_text(log.state()->history, checkpoint);
    return snapshot;
  }

  void discard_chunks(JournalConsumer& /*log*/, Snapshot& /*snapshot*/, Stop /*stop*/) override {}

  Offset first_patchable_entry(JournalConsumer& /*log*/, Stop /*stop*/) override {
    return EntityRecord::never;
  }

  void resume(JournalConsumer& log, Stop stop) override {
    EntityState& state = log.state();
    if (state->phase != EntityRecord::Phase::following) return;
    table_.loaded_edits = state->loaded_edits;
    const bool was_loaded = !state->copy_saw.empty();
    // A table that started `now` differs from its source by design, so comparing them is no use.
    if (!was_loaded) table_.loaded_at = std::chrono::steady_clock::time_point::max();
    if (!has_no_key() || failpoint::is_planted("keyless_trusts_store")) return;

    const auto session = entity_.target->tables()->open_session({.is_atomic = true});
    RowWriter writer(table_, config_.changes.method, config_.changes.batch, *session, stop);
    const std::string saved = open_checkpoint(*session, writer, stop)->recover(stop);
    Offset reached = 0;
    const bool is_ours = saved.starts_with(state->history + ':') &&
                         absl::SimpleAtoi(saved.substr(state->history.size() + 1), &reached);
    if (reached > log.journal_end() || (was_loaded && (!is_ours || reached < state->checkpoint)))
      throw NeedsResync("its checkpoint on the target is not the one that it left there");
    if (reached > state->checkpoint) state.advance(reached);
  }

  TransactionPart* transaction_part() override { return this; }

  void apply(JournalConsumer& log, EntryBatch& batch, MemoryBudget::Grant& /*memory*/,
             Stop stop) override {
    const EntityState& state = log.state();
    const Offset first = state.position();
    std::function<bool(const Transaction&)> was_loaded;
    if (first < state->copy_overlaps_until)
      was_loaded = entity_.source->reader().visible_at(state->copy_saw);
    Tally tally(table_.mapping.selection, table_.schema, std::move(was_loaded));
    for (std::size_t index = 0; index < batch.entries.size(); ++index) {
      note_abandoned_entries(log, first + index, read_entry_header(batch.entries[index]));
      if (first + index < skips_until_) continue;
      read_as_columns({&batch.entries[index], 1}, table_, tally);
    }
    Folded changes = tally.result();
    if (!tally.parts().departed.empty()) {
      table_.confirm_schema(stop);
    } else if (tally.parts().is_redefined) {
      table_.confirm_schema_since(changes.transactions, stop);
    }
    batch.changes = tally.changes();
    if (batch.changes > 0 && !state.trusts_log())
      throw NeedsResync("it was altered, and has no key to look rows up by", Sweep::source_deleted);
    if (truncated_at_ && first + batch.entries.size() > *truncated_at_) {
      changes.truncated = false;
      truncated_at_.reset();
    }
    writer_->apply(changes, stop);
  }

 private:
  static constexpr int most_replays = 100;

  bool has_no_key() const { return table_.mapping.target.key.empty(); }

  void load(Snapshot& snapshot, const CopyJob& job, BatchLimit limit, RowWriter& writer,
            Stop stop) {
    writer.make_room(stop);
    Handoff<Rows> batches;
    ThreadGroup threads(stop);
    threads.start([&](Stop reader_stop) {
      const auto pass_on = [&](Rows rows) {
        table_.confirm_rules(reader_stop);
        batches.put(std::move(rows), reader_stop);
      };
      for (const std::string& chunk : job.chunks)
        job.read(snapshot, table_.mapping.selection, chunk, limit, pass_on, reader_stop);
      batches.close();
    });
    threads.start([&](Stop writer_stop) {
      while (const std::optional<Rows> rows = batches.take(writer_stop)) {
        writer.load(*rows, /*are_new=*/true, writer_stop);
        table_.status.update([&](EntityStatus& status) { status.rows_copied += rows->size(); });
      }
    });
    threads.join();
  }

  std::unique_ptr<TargetCheckpoint> open_checkpoint(TableSession& session, RowWriter& writer,
                                                    Stop stop) const {
    auto own = entity_.target->tables()->open_checkpoint(writer.table_writer());
    return own ? std::move(own) : open_checkpoint_table(entity_, session, stop);
  }

  // A transaction that capture was cut off from comes again whole, under the same number. What had
  // come of it before must be left out.
  void note_abandoned_entries(const JournalConsumer& log, Offset offset,
                              const EntryHeader& header) {
    if (header.ends_transaction || searched_cut_ == header.cut) return;
    log.read(offset, [&](std::string_view entry) {
      if (read_entry_header(entry).cut != header.cut) return false;
      RestartFinder finder;
      read_entry(entry, finder);
      if (finder.has_found) skips_until_ = std::max(skips_until_, offset);
      ++offset;
      return true;
    });
    searched_cut_ = header.cut;
  }

  void attach(TableSession& session, Stop stop) override {
    if (writer_ && &writer_->session() == &session) return;
    checkpoint_.reset();
    writer_.emplace(table_, config_.changes.method, config_.changes.batch, session, stop);
    if (has_no_key()) checkpoint_ = open_checkpoint(session, *writer_, stop);
  }

  void begin(JournalConsumer& log, Cut until, Stop stop) override {
    if (!table_.references.any()) return;
    const bool is_in_load = log.state().position() < log.state()->copy_overlaps_until;
    truncated_at_ = is_in_load ? std::nullopt : find_last_truncate(log, until);
    if (!truncated_at_) return;
    writer_->truncate(stop);
    skips_until_ = *truncated_at_;
  }

  void finish(JournalConsumer& log, bool /*may_park*/, Stop stop) override {
    if (checkpoint_)
      checkpoint_->save(checkpoint_text(log.state()->history, log.state().position()), stop);
  }

  void end(bool has_committed) override {
    if (writer_) writer_->end(has_committed);
    truncated_at_.reset();
    if (has_committed) return;
    skips_until_ = 0;
    searched_cut_.reset();
  }

  OpenTable& table_;
  const Entity& entity_;
  const EntityConfig& config_;
  std::string checkpoint_after_load_;  // Empty for a lane that follows no changes.

  std::optional<RowWriter> writer_;
  std::unique_ptr<TargetCheckpoint> checkpoint_;  // May use `writer_`.
  Offset skips_until_ = 0;                        // Earlier entries are made void by a later one.
  std::optional<Cut> searched_cut_;
  std::optional<Offset> truncated_at_;  // The entry whose truncate begin() has carried out.
};

}  // namespace

std::unique_ptr<Applier> make_reload_applier(OpenTable& table, Stop /*stop*/) {
  return std::make_unique<ReloadApplier>(table);
}

}  // namespace rowtide
