#include "engine/conflicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "engine/follower.h"
#include "engine/ledger.h"
#include "engine/log.h"
#include "engine/occupancy.h"
#include "engine/signals.h"
#include "engine/suspects.h"

namespace rowtide {
namespace {

Rows unpacked_key(std::string_view key, std::size_t width) {
  Rows keys(width);
  Unpacker(key).row(keys);
  return keys;
}

// A copy of `row`, with the cells of `earlier` in place of those that are `unchanged`.
Rows filled_in(Row row, const Rows& earlier) {
  Rows filled(row.size());
  for (std::size_t column = 0; column < row.size(); ++column) {
    const bool is_kept = row[column].is_unchanged() && !earlier.empty();
    filled.push_copy(is_kept ? earlier[0][column] : row[column]);
  }
  return filled;
}

std::uint64_t crossing_digest(const std::string& packed_key) { return digest(Cell(packed_key)); }

bool lacks_cells(const Rows& row) {
  return !row.empty() && std::ranges::any_of(row[0], &Cell::is_unchanged);
}

std::vector<std::uint64_t> overwriting_transactions(const auto& conflicts) {
  std::vector<std::uint64_t> transactions;
  transactions.reserve(conflicts.size());
  for (const auto& entry : conflicts) transactions.push_back(entry.second.overwrite.transaction);
  return transactions;
}

}  // namespace

Conflicts::Conflicts(Route& route, EntityRecord& record, const LaneContext& context,
                     Delivery& delivery)
    : route_(route), record_(record), context_(context), delivery_(delivery) {
  delivery_.note(times_);
  // A copy may give it a place in another history of the journal.
  if (record_.phase != EntityRecord::Phase::following) record_.sent_until = 0;
}

void Conflicts::deliver(std::span<const std::string_view> entries, Fold& fold, Stop stop) {
  if (!fold.latest()) return;  // They hold only marked writes.
  found_.clear();
  times_ = {};
  const Offset end = record_.checkpoint + entries.size();
  const bool was_sent = end <= record_.sent_until;
  const Rows looked_up = was_sent ? Rows() : send(entries, fold, stop);
  Feed::Ticket ticket = raise_barrier(stop);
  if (!was_sent) {
    record_.sent_until = end;
    record_.crossed.clear();
    context_.store.save_entity(record_);
  }

  for (bool is_first = true;; is_first = false) {
    pass_barrier(ticket, stop);
    ByKey conflicts = find(entries);
    if (conflicts.empty()) return;

    // Where the sides are equal, the marked write may be of a later change that crossed nothing.
    // But a lookup may also have sent the marked write back, in place of the change.
    const Rows differing = find_differing(conflicts, stop);
    std::unordered_set<std::uint64_t> crossed;
    for (const Row key : differing) crossed.insert(crossing_digest(packed(key)));
    if (is_first) {
      for (const Row key : looked_up) crossed.insert(crossing_digest(packed(key)));
      crossed.insert(record_.crossed.begin(), record_.crossed.end());
    }
    std::erase_if(conflicts, [&](const auto& one) {
      return one.second.overwrite.stands ? !crossed.contains(crossing_digest(one.first)) : was_sent;
    });
    if (conflicts.empty()) return;
    // Once the sides are level, nothing else would tell after a crash that they had crossed.
    for (const auto& entry : conflicts) record_.crossed.push_back(crossing_digest(entry.first));
    context_.store.save_entity(record_);
    level(differing, conflicts, stop);
    resolve(conflicts, stop);
    record_.crossed.clear();
    context_.store.save_entity(record_);
    ticket = raise_barrier(stop);
  }
}

Rows Conflicts::send(std::span<const std::string_view> entries, Fold& fold, Stop stop) {
  if (!replays_until_) {
    pass_barrier(raise_barrier(stop), stop);
    replays_until_ = scanned_until_;
  }
  look_ahead();
  // A truncate goes in any case, so its conflicts are all found afterwards.
  ByKey conflicts = fold.saw_truncate() ? ByKey() : find(entries);
  for (const Row key : keys_of(conflicts)) fold.forget(key);
  const auto note_time = [&](const KeyChange& change) {
    if (!change.transaction.is_marked && !change.key.empty())
      times_.set(change.key, change.made_at);
  };
  for_each_key_change(entries, record_.checkpoint, route_, *record_.shape, note_time);
  Folded changes = fold.result();
  delivery_.apply(changes, stop);
  route_.recent_transactions = std::move(changes.transactions);
  if (record_.checkpoint < replays_until_) level(find_differing(conflicts, stop), conflicts, stop);
  resolve(conflicts, stop);

  Rows looked_up(changes.marked.width());
  for (const Row key : changes.marked) looked_up.append_copy(key);
  return looked_up;
}

Feed::Ticket Conflicts::raise_barrier(Stop stop) {
  return context_.capture.issue_ticket(record_.table, stop);
}

void Conflicts::pass_barrier(Feed::Ticket ticket, Stop stop) {
  context_.capture.wait_for(ticket, stop);
  // A ticket also passes in a gap.
  if (const std::string gap = find_gap(record_, context_); !gap.empty()) throw NeedsResync(gap);
  look_ahead();
}

void Conflicts::look_ahead() {
  overwrites_.trim(record_.checkpoint);
  scanned_until_ = std::max(scanned_until_, record_.checkpoint);
  const Offset end = context_.journal.range(route_.entity.stream()).end;
  while (scanned_until_ < end) {
    // In pieces, so that the journal is not kept busy while they are parsed.
    Arena arena;
    std::vector<std::string_view> entries;
    read_journal(record_, context_, scanned_until_, [&](std::string_view entry) {
      entries.push_back(arena.keep(entry));
      return arena.used() < mebibyte;
    });
    if (entries.empty()) throw NeedsResync("the journal lost entries that it had");
    for_each_key_change(entries, scanned_until_, route_, *record_.shape,
                        [&](const KeyChange& change) { overwrites_.note(change); });
    scanned_until_ += entries.size();
  }
}

Conflicts::ByKey Conflicts::find(std::span<const std::string_view> entries) {
  ByKey conflicts;
  if (overwrites_.empty()) return conflicts;
  const auto conflict_at = [&](const std::string& key, ChangeNumber number) -> Conflict* {
    if (const auto known = found_.find(key); known != found_.end()) {
      number = std::max(number, known->second);
    }
    const Overwrites::Overwrite* overwrite = overwrites_.after(number, key);
    if (overwrite == nullptr) return nullptr;
    return &conflicts.try_emplace(key, Conflict{*overwrite}).first->second;
  };
  const bool has_whole_documents =
      record_.shape->source.holds_documents && !route_.mapping.selection.unselected;
  const auto note = [&](const KeyChange& change) {
    if (change.transaction.is_marked) return;
    if (change.key.empty()) {
      conflicts.clear();
      for (const auto& entry : overwrites_.by_key()) conflict_at(entry.first, change.number);
    } else if (Conflict* conflict = conflict_at(packed(change.key), change.number)) {
      conflict->row = change.row.empty() ? Rows() : filled_in(change.row, conflict->row);
      conflict->made_at = change.made_at;
      if (change.place.empty()) {
        conflict->updates.clear();
      } else if (has_whole_documents) {
        conflict->updates.emplace_back(change.place);
      }
    }
  };
  for_each_key_change(entries, record_.checkpoint, route_, *record_.shape, note);
  for (const auto& [key, conflict] : conflicts) found_[key] = conflict.overwrite.number;
  return conflicts;
}

// A row that the source has changed again needs nothing, because that change will be sent.
Rows Conflicts::keys_of(const ByKey& conflicts) const {
  Rows keys(route_.mapping.selection.key.size());
  for (const auto& [key, conflict] : conflicts) {
    if (conflict.overwrite.stands) keys.append_copy(unpacked_key(key, keys.width())[0]);
  }
  return keys;
}

Rows Conflicts::find_differing(const ByKey& conflicts, Stop stop) {
  const Rows keys = keys_of(conflicts);
  Rows differing(keys.width());
  const MappedRows mapped = route_.mapper.map_keys(keys);
  if (mapped.rows.empty()) return differing;
  Rows fit(keys.width());
  for (const std::size_t row : kept_rows(keys, mapped)) fit.append(keys[row]);

  if (!reader_) reader_ = route_.entity.target->open_reader(route_.mapping.target, stop);
  const std::vector<std::uint64_t> transactions = overwriting_transactions(conflicts);
  const std::vector<Finding> findings =
      look_again(route_, *reader_, reader_->addresses(mapped.rows, stop), fit, transactions, stop);
  for (std::size_t row = 0; row < fit.size(); ++row) {
    if (findings[row].differs()) differing.append_copy(fit[row]);
  }
  return differing;
}

void Conflicts::level(const Rows& keys, const ByKey& conflicts, Stop stop) {
  // The source's row is now the other side's change, and goes back with that one's time.
  for (const Row key : keys) times_.set(key, conflicts.at(packed(key)).overwrite.made_at);
  delivery_.refresh(keys, overwriting_transactions(conflicts), stop);
}

void Conflicts::resolve(ByKey& conflicts, Stop stop) {
  std::vector<std::pair<std::string, bool>> outcomes;
  for (const auto& [key, conflict] : conflicts) {
    outcomes.emplace_back(key, !conflict.overwrite.stands);
  }
  std::erase_if(conflicts, [&](const auto& one) {
    return !one.second.overwrite.stands || !source_wins(one.second, stop);
  });

  if (!conflicts.empty()) {
    const Entity& entity = route_.entity;
    if (!unmarked_) {
      unmarked_.emplace(route_, entity.config.changes.method, entity.config.changes.batch,
                        entity.target->open_unmarked_writer(route_.mapping.target, stop));
      unmarked_->note(times_);
    }
    const Rows rows = restore_rows(conflicts, stop);
    const std::size_t key_width = route_.mapping.selection.key.size();
    Folded removal{false,
                   Rows(key_width),
                   Rows(rows.width()),
                   Rows(rows.width()),
                   Rows(rows.width()),
                   Rows(key_width),
                   Rows(key_width)};
    for (const auto& [key, conflict] : conflicts) {
      times_.set(unpacked_key(key, key_width)[0], conflict.made_at);
      if (conflict.row.empty()) Unpacker(key).row(removal.deletes);
    }
    unmarked_->apply(removal, stop);
    // Not by apply(), whose delete of a row that fails the filter would come back to the source.
    unmarked_->load(rows, /*are_new=*/false, stop);
  }
  for (const auto& [key, has_changed_again] : outcomes) {
    report(key, has_changed_again || conflicts.contains(key));
  }
}

// What the log left out is taken from the source's present row.
Rows Conflicts::restore_rows(ByKey& conflicts, Stop stop) {
  const Selection& selection = route_.mapping.selection;
  Source& source = *route_.entity.source;
  Rows keys(selection.key.size());
  for (const auto& [key, conflict] : conflicts) {
    if (lacks_cells(conflict.row)) Unpacker(key).row(keys);
  }
  const auto complete = [&](const Rows& present) {
    for (std::size_t index = 0; index < present.size(); ++index) {
      const Rows row = present.slice(index, 1);
      const auto found = conflicts.find(packed(row.project(selection.key)[0]));
      if (found != conflicts.end() && lacks_cells(found->second.row)) {
        found->second.row = filled_in(found->second.row[0], row);
      }
    }
  };
  if (!keys.empty()) {
    source.lookup(selection, keys, overwriting_transactions(conflicts),
                  route_.entity.config.changes.batch, complete, stop);
  }
  std::erase_if(conflicts, [](const auto& one) { return lacks_cells(one.second.row); });

  Rows rows(selection.columns.size());
  for (const auto& [key, conflict] : conflicts) {
    if (conflict.row.empty()) continue;
    const Row row = conflict.row[0];
    if (conflict.updates.empty()) {
      rows.append(row);
      continue;
    }
    std::string document(row.back().value());
    for (const std::string& update : conflict.updates) {
      document = source.redo_update(document, update);
    }
    rows.append(row.first(row.size() - 1));
    rows.push_copy(Cell(document));
  }
  return rows;
}

// The opposite pipeline sees the same two databases and tables, the other way round.
bool Conflicts::source_wins(const Conflict& conflict, Stop stop) {
  const Entity& entity = route_.entity;
  if (entity.conflict_winner != ConflictWinner::automatic) {
    return entity.conflict_winner == ConflictWinner::source;
  }
  // Equal times mean that the change has come back to its own side, where it may be made again.
  if (conflict.made_at && conflict.overwrite.made_at)
    return *conflict.made_at >= *conflict.overwrite.made_at;
  if (!source_sorts_first_) {
    const std::string source = entity.source->identify(stop).id;
    const std::string target = entity.target->identify(stop).id;
    source_sorts_first_ = std::tie(source, record_.shape->source.revision.identity) <
                          std::tie(target, record_.shape->target_identity);
  }
  return *source_sorts_first_;
}

void Conflicts::report(const std::string& key, bool source_has_won) {
  Overwrites::Overwrite* overwrite = overwrites_.after({}, key);
  if (overwrite != nullptr && std::exchange(overwrite->is_reported, true)) return;
  route_.status.update([](EntityStatus& status) { ++status.conflicts; });
  const Rows cells = unpacked_key(key, route_.mapping.selection.key.size());
  log::warn(record_.id,
            {.code = "row.conflict",
             .summary = fmt::format("Both sides changed a row of {} ({}). The {}'s change is kept.",
                                    route_.entity.stream(), route_.mapper.describe_key(cells[0]),
                                    source_has_won ? "source" : "target")});
}

}  // namespace rowtide
