// How a lane carries out a Mend, without giving up its place in the journal.

#include <fmt/core.h>

#include "base/log.h"
#include "engine/failpoint.h"
#include "engine/lane/lane.h"
#include "engine/mirror/copy.h"
#include "engine/mirror/sweep.h"
#include "engine/safety/impact.h"
#include "engine/schema/mend.h"

namespace rowtide {
namespace {

template <typename Item>
void drop_first(std::vector<Item>& items, std::size_t count) {
  items.erase(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(count));
}

}  // namespace

bool Lane::owes_mend() const {
  return !record_.mend.empty() &&
         (record_.phase == Phase::following || record_.phase == Phase::sweeping);
}

// A new partition is usually empty, and then the lane need not wait for a turn or for writers.
void Lane::split_unread_parts(Stop stop) {
  Mend& mend = record_.mend;
  if (mend.unread.empty() || mend.is_split) return;
  const auto snapshot = entity_.source->open_snapshot(Consistency::per_chunk, stop);
  const std::vector<std::string> chunks =
      snapshot->split_parts(entity_.config.table, mend.unread, stop);
  table_->confirm_schema(stop);
  // The journal may have rows of a part that was emptied unlogged. See Fold::distrust().
  if (chunks.empty()) catch_up(stop);
  context_.store.save_chunks(record_.id, chunks);
  mend.is_split = !chunks.empty();
  if (chunks.empty()) mend.unread.clear();
  context_.store.save_entity(record_);
}

void Lane::mend(Stop stop) {
  try {
    // Rows that are to stay must be listed before anything sweeps, and rows that have gone must be
    // deleted before others come with their unique values.
    if (!record_.mend.kept.empty()) return keep_departed_rows(stop);
    if (!record_.mend.vacated.empty()) return delete_departed_rows(stop);
    read_unlogged_parts(stop);
  } catch (const Sweeper::Outdated&) {
    log::debug(entity_.id, "The table was truncated during its mend, which starts again.");
  } catch (const StaleChunks& stale) {
    log::debug(entity_.id, stale.what());
    record_.mend.is_split = false;
    table_->confirm_schema(stop);
  }
}

void Lane::keep_departed_rows(Stop stop) {
  const std::vector<Bounds> regions = record_.mend.kept;
  // Where nothing tells whose rows are whose, every automatic delete asks a person anyway.
  if (table_->ownership.state() != Ownership::State::unknown) {
    Sweeper sweeper(
        *table_, Sweep::source_deleted, [&] { catch_up(stop); }, stop, regions);
    log::info(entity_.id, fmt::format("Kept {} rows of parts that are gone.", sweeper.keep()));
  } else {
    catch_up(stop);
  }
  drop_first(record_.mend.kept, regions.size());
  if (record_.mend.kept.empty()) record_.mend.kept_parts.clear();
  failpoint::around("mend", record_.id, [&] { context_.store.save_entity(record_); });
}

void Lane::delete_departed_rows(Stop stop) {
  const std::vector<Bounds> regions = record_.mend.vacated;
  Sweeper sweeper(
      *table_, Sweep::source_deleted, [&] { catch_up(stop); }, stop, regions);
  if (!record_.mend.kept.empty()) return;
  const auto must_ask = [&](std::uint64_t rows) {
    return !why_sweep_waits(entity_, Sweep::source_deleted, table_->ownership.state(), rows,
                            sweeper.target_rows())
                .empty();
  };
  if (must_ask(1) && must_ask(sweeper.count())) {
    // The sweep of the whole table knows how to ask, and how to go on meanwhile.
    record_.sweep = wider(record_.sweep, Sweep::source_deleted);
    record_.phase = Phase::sweeping;
    if (record_.resync_reason.empty()) record_.resync_reason = "the table lost a partition";
    drop_approval(record_, Approval::Step::sweep);
    sweep_waits_ = false;
  } else {
    const std::uint64_t rows = sweeper.erase(stop);
    log::info(entity_.id, fmt::format("Deleted {} rows of parts that are gone.", rows));
    retry_quarantined_rows(stop);
  }
  drop_first(record_.mend.vacated, regions.size());
  failpoint::around("mend", record_.id, [&] { context_.store.save_entity(record_); });
}

// Some may have gone with their part, and others may have clashed with rows that did.
void Lane::retry_quarantined_rows(Stop stop) {
  if (table_->quarantine.empty()) return;
  const EntityConfig& config = entity_.config;
  const Rows keys =
      table_->quarantine.keys(Quarantine::Which::all, table_->mapping.selection.key.size());
  RowWriter(*table_, config.changes.method, config.copy.batch, stop)
      .refresh(keys, table_->recent_transactions, stop);
}

void Lane::read_unlogged_parts(Stop stop) {
  if (!record_.mend.is_split) return;
  // A delete from before the part came must not be applied after the rows that it brings.
  catch_up(stop);
  if (!record_.mend.kept.empty() || !record_.mend.vacated.empty()) return;
  wait_for_open_transactions(stop);
  const bool could_patch = record_.patches_from != EntityRecord::never;
  record_.patches_from = EntityRecord::never;
  record_.target_was_empty = false;
  context_.store.save_entity(record_);

  const auto snapshot = entity_.source->open_snapshot(
      entity_.takes_events() ? Consistency::shared : Consistency::per_chunk, stop);
  const std::vector<std::string> chunks = context_.store.chunks(record_.id);
  log::info(entity_.id, fmt::format("Reading {} of its parts, with {} chunks to go.",
                                    record_.mend.unread.size(), chunks.size()));
  const auto chunk_done = [this](const std::string& chunk) {
    failpoint::around("chunk_done", record_.id,
                      [&] { context_.store.finish_chunk(record_.id, chunk); });
  };
  copy_chunks(*table_, *snapshot, {.chunks = chunks, .is_resync = true, .chunk_done = chunk_done},
              context_.budget, stop);

  // The journal repeats inserts that the copy has brought, which are no duplicates.
  if (entity_.config.on_duplicate_key == OnDuplicateKey::fail) {
    record_.unsettled_until = until_caught_up;
  }
  if (could_patch) record_.patches_from = first_patchable_entry(stop);
  record_.mend.unread.clear();
  record_.mend.is_split = false;
  failpoint::around("mend", record_.id, [&] { context_.store.save_entity(record_); });
}

}  // namespace rowtide
