#include "engine/mirror/sweep.h"

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "base/stop.h"
#include "engine/mirror/row_writer.h"
#include "engine/safety/impact.h"
#include "engine/schema/table_plan.h"

namespace rowtide {
namespace {

std::uint64_t list_foreign_rows(OpenTable& table, Stop stop) {
  while (true) {
    try {
      std::uint64_t found = 0;
      const KeyJoin join(table.entity, table.mapping, table.scratch, stop);
      table.ownership.settle(Ownership::State::uncounted);  // A crash may have left part of a list.
      join.visit(KeyJoin::Extras::all, [&](const Rows& addresses) {
        throw_if_stopped(stop);
        table.ownership.disown(addresses);
        found += addresses.size();
      });
      return found;
    } catch (const StaleChunks& stale) {
      log::debug(table.entity.id, stale.what());
      table.confirm_schema(stop);
    }
  }
}

}  // namespace

Sweeper::Sweeper(OpenTable& table, Sweep sweep, JournalConsumer& log, Stop stop,
                 std::span<const Bounds> regions)
    : table_(table), sweep_(sweep), is_partial_(!regions.empty()), log_(log) {
  const Entity& entity = table.entity;
  require_own_rows(entity, table.mapping.target);
  log_.catch_up(stop);
  writes_ = std::make_shared<WriteLog>(table.open_reader(stop), table.scratch);
  table.watch(writes_);
  std::optional<Vicinity> vicinity;
  if (!regions.empty()) vicinity = vicinity_of(regions, table.schema, table.mapping);
  if (vicinity && !table.open_reader(stop)->narrow(vicinity->regions)) {
    vicinity.reset();
  }
  // The lane may have written a row whose commit still waits for a standby. The scan of the source
  // would miss it, and it would be deleted as an extra one.
  const auto scan = [&](Stop scan_stop) {
    if (!vicinity || !vicinity->parts.empty()) table.wait_for_writers(scan_stop);
    join_.emplace(entity, table.mapping, table.scratch, scan_stop, vicinity);
  };
  log_.apply_during(scan, stop);
  // The scan has missed the rows of a part that left meanwhile, which may be rows to keep.
  if (entity.keeps_departed_rows()) table.confirm_schema(stop);
}

// Rows of dropped partitions that are to stay are listed as foreign, and even a resync that a user
// asked for must spare those.
bool Sweeper::spares_foreign_rows() const {
  return sweep_ != Sweep::requested || table_.entity.keeps_departed_rows();
}

KeyJoin::Extras Sweeper::extras() const {
  return sweep_ == Sweep::filtered ? KeyJoin::Extras::filtered : KeyJoin::Extras::all;
}

// A row that the lane has written since the scans began is passed over: the scans are out of date
// for it, and its own change has made it right.
std::uint64_t Sweeper::visit(KeyJoin::Extras which, const KeyJoin::Visitor& visitor, Stop stop) {
  std::uint64_t total = 0;
  join_->visit(which, [&](const Rows& addresses) {
    log_.catch_up(stop);
    if (writes_->was_emptied()) throw Outdated{};
    const std::vector<bool> written = writes_->written(addresses, 0);
    const std::vector<bool> spared = spares_foreign_rows() ? table_.ownership.are_foreign(addresses)
                                                           : std::vector<bool>(addresses.size());
    Rows stale;
    for (std::size_t row = 0; row < addresses.size(); ++row) {
      if (!written[row] && !spared[row]) stale.append(addresses[row]);
    }
    if (!stale.empty()) visitor(stale);
    total += stale.size();
  });
  return total;
}

std::uint64_t Sweeper::count(Stop stop) {
  return visit(
      extras(), [](const Rows& /*addresses*/) {}, stop);
}

std::uint64_t Sweeper::erase(Stop stop) {
  const EntityConfig& config = table_.entity.config;
  RowWriter row_writer(table_, config.changes.method, config.copy.batch, stop);
  const std::uint64_t erased = visit(
      extras(), [&](const Rows& addresses) { row_writer.erase(addresses, stop); }, stop);
  // Whatever is left is in the source too.
  const bool has_spared_none = !spares_foreign_rows() || !table_.ownership.has_foreign_rows();
  if (has_spared_none && sweep_ != Sweep::filtered && !is_partial_ &&
      table_.ownership.state() != Ownership::State::own) {
    table_.ownership.settle(Ownership::State::own);
  }
  return erased;
}

std::uint64_t Sweeper::keep(Stop stop) {
  Ownership& ownership = table_.ownership;
  const bool lists_all = ownership.state() == Ownership::State::unknown;
  const std::uint64_t kept = visit(
      lists_all ? KeyJoin::Extras::all : extras(),
      [&](const Rows& addresses) { ownership.disown(addresses); }, stop);
  ownership.settle(Ownership::State::listed);
  return kept;
}

void take_census(OpenTable& table, std::optional<std::chrono::milliseconds> patience, Stop stop) {
  const Entity& entity = table.entity;
  Ownership& ownership = table.ownership;
  if (table.open_reader(stop)->is_empty(stop)) {
    return ownership.settle(Ownership::State::own);
  }
  if (shares_table_unmarked(entity, table.mapping.target) || table.mapping.target.key.empty()) {
    return ownership.settle(Ownership::State::unknown);
  }
  std::optional<Deadline> deadline;
  if (patience) deadline.emplace(*patience, stop);
  try {
    const std::uint64_t found = list_foreign_rows(table, deadline ? deadline->token() : stop);
    ownership.settle(found == 0 ? Ownership::State::own : Ownership::State::listed);
    if (found == 0) return;
    table.add_warning({.code = "entity.target_has_rows",
                       .summary = fmt::format("{} has {} that the source lacks. They stay.",
                                              table_in_words(entity), rows_in_words(found)),
                       .fix = "If the table is to equal its source, run `rowtide resync`."});
  } catch (const Cancelled&) {
    throw_if_stopped(stop);
    ownership.settle(Ownership::State::unknown);
  }
}

}  // namespace rowtide
