// The phases of a lane before it follows: pin, copy and sweep.

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "engine/failpoint.h"
#include "engine/lane/lane.h"
#include "engine/lane/signals.h"
#include "engine/mirror/sweep.h"
#include "engine/reload/reload_approval.h"
#include "engine/safety/impact.h"

namespace rowtide {

std::chrono::milliseconds Lane::time_until_copy() const {
  if (state_->phase != Phase::starting || entity_.config.start == Start::now) return {};
  return std::chrono::ceil<std::chrono::milliseconds>(made_at_ + entity_.config.copy.delay -
                                                      std::chrono::steady_clock::now());
}

bool Lane::awaits_parents() const {
  return (state_->phase != Phase::following || !context_.log) &&
         resources().pending_copies.has_any(entity_, table_->references.parents);
}

// A cure may wait long behind others, and its table's changes flow meanwhile.
Task::Next Lane::await_turn(Stop stop) {
  if (!applier_->follows_while_copying(state_)) return {When::in_long_turn};
  if (state_->phase == Phase::starting) pin(stop);
  if (consumer_->apply_batch(stop)) wake(/*ends_backoff=*/false);
  return {When::in_long_turn};
}

void Lane::pin(Stop stop) {
  const std::string& edits = table_->schema.edits;
  if (inherits_backlog(entity_, record())) return state_.skip_copy(log().journal.history(), edits);
  if (state_.is_resync()) require_own_rows(entity_, table_->mapping.target);

  // Entries from before the table was last described must fall before the pin.
  consumer_->await_capture(stop);
  const std::string history = log().journal.history();
  state_.stage_place(history, log().retention.pin(entity_.id, entity_.stream()));
  table_->quarantine.clear();
  if (entity_.config.start == Start::now && state_->resync_reason.empty()) {
    return state_.skip_copy(history, edits);
  }
  applier_->begin_copy(*consumer_, stop);
}

void Lane::copy(Stop stop) {
  const auto began = std::chrono::steady_clock::now();
  resources().pending_copies.note(entity_, /*is_pending=*/true);
  if (traits_->replaces_rows) confirm_reload(*table_, state_, stop);
  const auto snapshot = applier_->open_copy(*consumer_, stop);
  // The rows of a part that the saved schema does not list would outlast that part.
  if (!table_->schema.revision.parts.empty()) table_->confirm_schema(stop);
  const std::vector<std::string> chunks = traits_->replaces_rows
                                              ? snapshot->split(entity_.config.table, stop)
                                              : context_.store.chunks(entity_.id);
  const std::size_t chunk_count = std::max({std::size_t{1}, chunks.size(), state_->chunk_count});
  const std::uint64_t rows_left = table_->schema.estimated_rows * chunks.size() / chunk_count;
  status_.update([&](EntityStatus& status) {
    status.resync_reason = state_->resync_reason;
    status.rows_expected = status.rows_copied + rows_left;
    if (!status.problem) status.state = EntityStatus::State::copying;
  });
  log::info(entity_.id,
            fmt::format("Copying, with {} of {} chunks to go.", chunks.size(), chunk_count));
  is_announced_ = false;

  const auto chunk_done = [this](const std::string& chunk) {
    if (!traits_->replaces_rows) state_.finish_chunk(chunk);
    status_.update([](EntityStatus& status) {
      status.state = EntityStatus::State::copying;
      status.problem.reset();
    });
  };
  try {
    copy_chunks(*snapshot, {chunks, state_->target_was_empty, state_.is_resync(), chunk_done},
                stop);
  } catch (const StaleChunks& stale) {
    log::warn(entity_.id, stale.problem());
    applier_->discard_chunks(*consumer_, *snapshot, stop);
    throw Reopen{};
  }
  state_.finish_copy(applier_->first_patchable_entry(*consumer_, stop),
                     traits_->can_sweep && !traits_->replaces_rows);
  resources().pending_copies.note(entity_, /*is_pending=*/false);
  const auto ended = std::chrono::steady_clock::now();
  next_load_ = ended + 3 * (ended - began);
}

void Lane::copy_chunks(Snapshot& snapshot, CopyJob job, Stop stop) {
  drop_watermark();  // It may be older than the rows that are about to come.
  if (applier_->follows_while_copying(state_)) job.changes = &*consumer_;
  job.share = &resources().source_share;
  applier_->copy(snapshot, job, resources().budget, stop);
  // The journal repeats inserts that the copy has brought, which are no duplicates.
  if (entity_.config.on_duplicate_key == OnDuplicateKey::fail && !traits_->replaces_rows)
    consumer_->distrust_until_caught_up();
}

void Lane::sweep(Stop stop) {
  if (failpoint::is_planted("resync_skips_sweep")) return state_.finish_sweep();
  try {
    sweep_or_ask(stop);
  } catch (const Sweeper::Outdated&) {
    log::debug(entity_.id, "The table was truncated during its sweep, which starts again.");
  } catch (const StaleChunks& stale) {
    log::debug(entity_.id, stale.what());
    table_->confirm_schema(stop);
  }
}

void Lane::sweep_or_ask(Stop stop) {
  failpoint::before("sweep", entity_.id);
  Sweeper sweeper(*table_, state_->sweep, *consumer_, stop);
  if (!state_->mend.kept.empty()) return;  // Rows that are to stay must be listed first.

  const Approval::Answer answer = answer_to(record(), Approval::Step::sweep, "");
  const bool is_approved = answer != Approval::Answer::none || state_->sweep == Sweep::requested ||
                           has_approved_databases(record());
  const std::uint64_t rows = is_approved ? 0 : sweeper.count(stop);
  const std::string why = why_sweep_waits(entity_, state_->sweep, table_->ownership.state(), rows,
                                          sweeper.target_rows());
  if (!why.empty()) {
    state_.ask({.step = Approval::Step::sweep,
                .problem = sweep_question(entity_, record(), rows, sweeper.target_rows(), why)});
    sweep_waits_ = true;
    return;
  }
  if (answer == Approval::Answer::keep) {
    log::info(entity_.id, fmt::format("Kept {} rows that the source lacks.", sweeper.keep(stop)));
  } else {
    log::info(entity_.id,
              fmt::format("Deleted {} rows that the source lacks.", sweeper.erase(stop)));
  }
  failpoint::after("sweep", entity_.id);
  state_.finish_sweep();
}

}  // namespace rowtide
