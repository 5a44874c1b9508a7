// The phases of a lane before it follows: pin, copy and sweep.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "engine/failpoint.h"
#include "engine/lane/lane.h"
#include "engine/lane/signals.h"
#include "engine/mirror/copy.h"
#include "engine/mirror/sweep.h"
#include "engine/safety/safeguards.h"

namespace rowtide {

std::chrono::milliseconds Lane::time_until_copy() const {
  if (record_.phase != Phase::starting || entity_.config.start == Start::now) return {};
  return std::chrono::ceil<std::chrono::milliseconds>(made_at_ + entity_.config.copy.delay -
                                                      std::chrono::steady_clock::now());
}

bool inherits_backlog(const Entity& entity, const EntityRecord& record) {
  return record.phase == EntityRecord::Phase::starting && record.resync_reason.empty() &&
         entity.config.start == Start::now && entity.source->takes_over();
}

void Lane::pin(Stop stop) {
  if (inherits_backlog(entity_, record_)) {
    record_.history = context_.journal.history();
    enter(Phase::following);
    return;
  }
  const bool is_resync = !record_.resync_reason.empty() && !record_.is_first_copy;
  if (is_resync) {
    require_own_rows(entity_, table_->mapping.target);
    // The deletes that were waiting at its earlier place in the journal will never be applied.
    if (record_.sweep <= Sweep::filtered) record_.sweep = Sweep::missed;
  }
  // Entries from before the table was last described must fall before the pin.
  context_.capture.wait_for(context_.capture.issue_watermark(entity_.config.table, stop), stop);
  record_.history = context_.journal.history();
  record_.checkpoint = context_.retention.pin(record_.id, entity_.stream());
  record_.unsettled_until = 0;
  record_.copy_overlaps_until = 0;
  record_.patches_from = EntityRecord::never;
  table_->quarantine.clear();
  if (entity_.config.start == Start::now && record_.resync_reason.empty()) {
    enter(Phase::following);
    return;
  }

  if (entity_.takes_events()) {
    record_.chunk_count = 0;
    record_.copy_overlaps_until = until_caught_up;
    record_.copy_saw.clear();
    enter(Phase::copying);
    return;
  }

  wait_for_open_transactions(stop);
  const auto snapshot = entity_.source->open_snapshot(Consistency::per_chunk, stop);
  record_.target_was_empty =
      is_resync ? entity_.target->open_reader(table_->mapping.target, stop)->is_empty(stop)
                : prepare_first_copy(*table_, *snapshot, stop);
  split_into_chunks(*snapshot, stop);
  enter(Phase::copying);
  if (record_.target_was_empty && table_->ownership.state() != Ownership::State::own) {
    table_->ownership.settle(Ownership::State::own);
  }
}

// The changes that are waiting are older than what the copy will bring, so they only mark keys.
void Lane::mark_place_of_refill(Stop stop) {
  context_.capture.wait_for(context_.capture.issue_watermark(entity_.config.table, stop), stop);
  record_.unsettled_until = context_.journal.range(entity_.stream()).end;
  record_.patches_from = EntityRecord::never;
  record_.target_was_empty = false;
  wait_for_open_transactions(stop);
  split_into_chunks(*entity_.source->open_snapshot(Consistency::per_chunk, stop), stop);
  enter(Phase::copying);
}

void Lane::split_into_chunks(Snapshot& snapshot, Stop stop) {
  const std::vector<std::string> chunks = snapshot.split(entity_.config.table, stop);
  context_.store.save_chunks(record_.id, chunks);
  record_.chunk_count = chunks.size();
  // These chunks cover every part, and have replaced any that a mend had left.
  record_.mend.unread.clear();
  record_.mend.is_split = false;
}

// What these wrote before the table was published is in neither the log nor, yet, the table.
void Lane::wait_for_open_transactions(Stop stop) {
  entity_.source->wait_for_open_transactions(
      [this](const Problem& wait) { log::warn(entity_.id, wait); }, stop);
}

// Consumers see every event, so a first copy shows one moment, and changes follow from just there.
// Any later try reads a later moment, and some changes then repeat what it has shown.
std::unique_ptr<Snapshot> Lane::open_event_snapshot(Stop stop) {
  const bool is_first = record_.copy_overlaps_until == until_caught_up;
  // It has sent nothing and cannot begin without capture, which may be waiting for its very pin.
  if (const auto problem = context_.capture.problem(); problem && is_first) {
    enter(Phase::starting);
    throw Error(*problem);
  }
  if (record_.chunk_count == 0) {
    wait_for_open_transactions(stop);
    if (!is_first) catch_up(stop);
  }
  auto snapshot = entity_.source->open_snapshot(Consistency::shared, stop);
  if (record_.chunk_count > 0) return snapshot;

  const std::vector<std::string> chunks = snapshot->split(entity_.config.table, stop);
  context_.store.save_chunks(record_.id, chunks);
  EntityRecord next = record_;
  next.chunk_count = chunks.size();
  next.mend = {};
  if (is_first) {
    context_.capture.wait_for(context_.capture.issue_watermark(entity_.config.table, stop), stop);
    next.copy_saw = snapshot->moment().visible;
    next.copy_overlaps_until = context_.journal.range(entity_.stream()).end;
  }
  context_.store.save_entity(next);
  record_ = std::move(next);
  status_.update([&](EntityStatus& status) { status.resync_reason = record_.resync_reason; });
  return snapshot;
}

void Lane::catch_up(Stop stop) {
  JournalConsumer& follower = *consumer_;
  for (auto watermark = follower.issue_watermark(stop); !follower.has_reached(watermark);) {
    if (follower.apply_batch(stop)) continue;
    if (const auto problem = context_.capture.problem()) throw Error(*problem);
    sleep_for(std::chrono::milliseconds(2), stop);
  }
}

void Lane::copy(Stop stop) {
  if (record_.chunk_count == 0 && !entity_.takes_events()) mark_place_of_refill(stop);
  const auto snapshot = entity_.takes_events()
                            ? open_event_snapshot(stop)
                            : entity_.source->open_snapshot(Consistency::per_chunk, stop);
  // The rows of a part that the saved shape does not list would outlast that part.
  if (!table_->schema.revision.parts.empty()) table_->confirm_schema(stop);
  const std::vector<std::string> chunks = context_.store.chunks(record_.id);
  const std::uint64_t rows_left =
      table_->schema.estimated_rows * chunks.size() / std::max<std::size_t>(1, record_.chunk_count);
  status_.update([&](EntityStatus& status) {
    status.rows_expected = status.rows_copied + rows_left;
    if (!status.problem) status.state = EntityStatus::State::copying;
  });
  log::info(entity_.id, fmt::format("Copying, with {} of {} chunks to go.", chunks.size(),
                                    record_.chunk_count));

  const bool is_resync = !record_.resync_reason.empty() && !record_.is_first_copy;
  const auto chunk_done = [this](const std::string& chunk) {
    failpoint::around("chunk_done", record_.id,
                      [&] { context_.store.finish_chunk(record_.id, chunk); });
    status_.update([](EntityStatus& status) {
      status.state = EntityStatus::State::copying;
      status.problem.reset();
    });
  };
  try {
    copy_chunks(*table_, *snapshot, {chunks, record_.target_was_empty, is_resync, chunk_done},
                context_.budget, stop);
  } catch (const StaleChunks& stale) {
    // The pin still covers all that has changed, so only the reading starts over.
    log::warn(entity_.id, stale.problem());
    if (entity_.takes_events()) {
      record_.chunk_count = 0;
      throw SchemaChanged{};
    }
    if (!record_.mend.unread.empty()) wait_for_open_transactions(stop);
    split_into_chunks(*snapshot, stop);
    throw SchemaChanged{};
  }
  // The journal repeats inserts that the copy has brought, which are no duplicates.
  if (entity_.config.on_duplicate_key == OnDuplicateKey::fail) {
    record_.unsettled_until = until_caught_up;
  }
  record_.patches_from = first_patchable_entry(stop);
  const bool sweeps =
      record_.sweep != Sweep::none && !record_.target_was_empty && !entity_.takes_events();
  enter(sweeps ? Phase::sweeping : Phase::following);
}

Offset Lane::first_patchable_entry(Stop stop) {
  if (entity_.takes_events() || !entity_.source->logs_all_changed_values()) {
    return EntityRecord::never;
  }
  if (record_.target_was_empty) return record_.checkpoint;
  if (!table_->quarantine.empty()) return EntityRecord::never;
  // The copy can miss a row that an update moves, and then a stale one stays until that update.
  context_.capture.wait_for(context_.capture.issue_watermark(entity_.config.table, stop), stop);
  return context_.journal.range(entity_.stream()).end;
}

void Lane::sweep(Stop stop) {
  if (failpoint::is_planted("resync_skips_sweep")) return enter(Phase::following);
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
  failpoint::before("sweep", record_.id);
  Sweeper sweeper(
      *table_, record_.sweep, [&] { catch_up(stop); }, stop);
  if (!record_.mend.kept.empty()) return;
  const Approval::Answer answer = answer_to(record_, Approval::Step::sweep, "");
  const bool is_approved = answer != Approval::Answer::none || record_.sweep == Sweep::requested ||
                           has_approved_databases(record_);
  const std::uint64_t rows = is_approved ? 0 : sweeper.count();
  const std::string why = why_sweep_waits(entity_, record_.sweep, table_->ownership.state(), rows,
                                          sweeper.target_rows());
  if (!why.empty()) {
    put_approval(record_,
                 {.step = Approval::Step::sweep,
                  .problem = sweep_question(entity_, record_, rows, sweeper.target_rows(), why)});
    context_.store.save_entity(record_);
    sweep_waits_ = true;
    return;
  }
  if (answer == Approval::Answer::keep) {
    log::info(entity_.id, fmt::format("Kept {} rows that the source lacks.", sweeper.keep()));
  } else {
    log::info(entity_.id,
              fmt::format("Deleted {} rows that the source lacks.", sweeper.erase(stop)));
  }
  failpoint::after("sweep", record_.id);
  enter(Phase::following);
}

}  // namespace rowtide
