// How a lane carries out a Mend, without giving up its place in the journal.

#include <fmt/core.h>

#include "base/log.h"
#include "engine/lane/lane.h"
#include "engine/mirror/sweep.h"
#include "engine/safety/impact.h"

namespace rowtide {

// A new partition is usually empty, and then the lane need not wait for a turn or for writers.
void Lane::split_unread_parts(Stop stop) {
  if (state_->mend.unread.empty() || state_->mend.is_split) return;
  const auto snapshot = entity_.source->reader().open_snapshot(Consistency::per_chunk, stop);
  const std::vector<std::string> chunks =
      snapshot->split_parts(entity_.config.table, state_->mend.unread, stop);
  table_->confirm_schema(stop);
  // The journal may have rows of a part that was emptied unlogged. See Fold::distrust().
  if (chunks.empty()) consumer_->catch_up(stop);
  state_.split_mend(chunks);
}

void Lane::mend(Stop stop) {
  try {
    // Rows that are to stay must be listed before anything sweeps, and rows that have gone must be
    // deleted before others come with their unique values.
    if (!state_->mend.kept.empty()) return keep_departed_rows(stop);
    if (!state_->mend.vacated.empty()) return delete_departed_rows(stop);
    read_unlogged_parts(stop);
  } catch (const Sweeper::Outdated&) {
    log::debug(entity_.id, "The table was truncated during its mend, which starts again.");
  } catch (const StaleChunks& stale) {
    log::debug(entity_.id, stale.what());
    state_.forget_mend_chunks();
    table_->confirm_schema(stop);
  }
}

void Lane::keep_departed_rows(Stop stop) {
  const std::vector<Bounds> regions = state_->mend.kept;
  // Where nothing tells whose rows are whose, every automatic delete asks a person anyway.
  if (table_->ownership.state() != Ownership::State::unknown) {
    Sweeper sweeper(*table_, Sweep::source_deleted, *consumer_, stop, regions);
    log::info(entity_.id, fmt::format("Kept {} rows of parts that are gone.", sweeper.keep(stop)));
  } else {
    consumer_->catch_up(stop);
  }
  state_.finish_keeping(regions.size());
}

void Lane::delete_departed_rows(Stop stop) {
  const std::vector<Bounds> regions = state_->mend.vacated;
  Sweeper sweeper(*table_, Sweep::source_deleted, *consumer_, stop, regions);
  if (!state_->mend.kept.empty()) return;
  const auto must_ask = [&](std::uint64_t rows) {
    return !why_sweep_waits(entity_, Sweep::source_deleted, table_->ownership.state(), rows,
                            sweeper.target_rows())
                .empty();
  };
  if (must_ask(1) && must_ask(sweeper.count(stop))) {
    sweep_waits_ = false;
    return state_.vacate_by_sweep(regions.size());
  }
  log::info(entity_.id,
            fmt::format("Deleted {} rows of parts that are gone.", sweeper.erase(stop)));
  retry_quarantined_rows(*table_,
                         stop);  // They may have gone, or have clashed with rows that have.
  state_.finish_vacating(regions.size());
}

void Lane::read_unlogged_parts(Stop stop) {
  if (!state_->mend.is_split) return;
  // A delete from before the part came must not be applied after the rows that it brings.
  consumer_->catch_up(stop);
  if (!state_->mend.kept.empty() || !state_->mend.vacated.empty()) return;
  consumer_->apply_during([this](Stop wait_stop) { table_->wait_for_writers(wait_stop); }, stop);
  const bool could_patch = state_->patches_from != EntityRecord::never;
  state_.begin_mend_copy();

  const auto snapshot = entity_.source->reader().open_snapshot(traits_->consistency, stop);
  const std::vector<std::string> chunks = context_.store.chunks(entity_.id);
  log::info(entity_.id, fmt::format("Reading {} of its parts, with {} chunks to go.",
                                    state_->mend.unread.size(), chunks.size()));
  const auto chunk_done = [this](const std::string& chunk) { state_.finish_chunk(chunk); };
  copy_chunks(*snapshot, {.chunks = chunks, .is_resync = true, .chunk_done = chunk_done}, stop);
  state_.finish_mend_copy(could_patch ? applier_->first_patchable_entry(*consumer_, stop)
                                      : EntityRecord::never);
}

}  // namespace rowtide
