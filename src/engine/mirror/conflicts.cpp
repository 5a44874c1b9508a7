#include "engine/mirror/conflicts.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/log.h"
#include "engine/lane/signals.h"
#include "engine/mirror/existing_keys.h"
#include "engine/verify/digest_join.h"
#include "engine/verify/recheck.h"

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

CommitTimes::Stamp repeat_of(const CommitTimes::Stamp& stamp) {
  return {.made_at = stamp.made_at, .is_repeat = true};
}

std::vector<std::uint64_t> overwriting_transactions(const auto& conflicts) {
  std::vector<std::uint64_t> transactions;
  transactions.reserve(conflicts.size());
  for (const auto& entry : conflicts) transactions.push_back(entry.second.overwrite.transaction);
  return transactions;
}

}  // namespace

Conflicts::Conflicts(OpenTable& table, JournalConsumer& log, RowWriter& row_writer)
    : table_(table), log_(log), record_(log.state().record()), row_writer_(row_writer) {
  row_writer_.note(times_);
}

void Conflicts::deliver(std::span<const std::string_view> entries, Fold& fold, Stop stop) {
  if (fold.transactions().empty()) return;  // They hold only marked writes.
  found_.clear();
  times_ = {};
  const Offset end = record_.checkpoint + entries.size();
  const bool was_sent = end <= record_.sent_until;
  const Rows looked_up = was_sent ? Rows() : send(entries, fold, stop);
  const Watermark watermark = log_.issue_watermark(stop);
  if (!was_sent) log_.state().note_sent(end);
  // A lookup may have sent a marked write back in place of the change, and left the sides equal.
  std::unordered_set<std::uint64_t> crossed(record_.crossed.begin(), record_.crossed.end());
  for (const Row key : looked_up) crossed.insert(crossing_digest(packed(key)));
  settle(entries, std::move(crossed), was_sent, watermark, stop);
}

// Each round waits for a watermark, finds the rows of the batch that a marked write has landed on,
// and writes again those that crossed. Those writes can be crossed in turn, so it goes on until a
// round finds nothing. `crossed` has the keys that are known to have crossed though they are equal.
void Conflicts::settle(std::span<const std::string_view> entries,
                       std::unordered_set<std::uint64_t> crossed, bool was_sent,
                       Watermark watermark, Stop stop) {
  // After the first watermark, only the rows that were written again can have been crossed.
  std::optional<std::unordered_set<std::string>> written;
  for (;; watermark = log_.issue_watermark(stop)) {
    pass_watermark(watermark, stop);
    ByKey conflicts = find(entries);
    std::erase_if(conflicts, [&](const auto& one) {
      return written && !written->contains(one.first) && !one.second.is_superseded;
    });
    if (conflicts.empty()) return;

    // Where the sides are equal, the marked write may be of a later change that crossed nothing.
    const Rows differing = find_differing(conflicts, stop);
    for (const Row key : differing) crossed.insert(crossing_digest(packed(key)));
    std::erase_if(conflicts, [&](const auto& one) {
      if (!one.second.overwrite.stands) return was_sent;
      return !one.second.is_superseded && !crossed.contains(crossing_digest(one.first));
    });
    crossed.clear();
    // Even if none is left, there is another watermark: the sides may be equal only because a
    // repeat has come back since this one, over the later change.
    written.emplace();
    if (conflicts.empty()) continue;

    // Once the sides are level, nothing else would tell after a crash that they had crossed.
    std::vector<std::uint64_t> settling = record_.crossed;
    for (const auto& entry : conflicts) {
      written->insert(entry.first);
      settling.push_back(crossing_digest(entry.first));
    }
    log_.state().note_crossed(std::move(settling));
    level(differing, conflicts, stop);
    resolve(conflicts, stop);
    log_.state().note_crossed({});
  }
}

Rows Conflicts::send(std::span<const std::string_view> entries, Fold& fold, Stop stop) {
  if (!replays_until_) {
    pass_watermark(log_.issue_watermark(stop), stop);
    replays_until_ = scanned_until_;
  }
  look_ahead();
  // A truncate goes in any case, so its conflicts are all found afterwards.
  ByKey conflicts = fold.saw_truncate() ? ByKey() : find(entries);
  for (const Row key : keys_of(conflicts)) fold.forget(key);
  const auto note_time = [&](const KeyChange& change) {
    if (!change.transaction.is_marked && !change.key.empty()) times_.set(change.key, change.stamp);
  };
  for_each_key_change(entries, record_.checkpoint, table_, *record_.shape, note_time);
  Folded changes = fold.result();
  row_writer_.apply(changes, stop);
  table_.recent_transactions = std::move(changes.transactions);
  // Mostly the target has the source's present row, since the overwrite came from there. Where it
  // may not, a delete that is made again could find no row, and so never come back.
  ByKey doubtful;
  for (const auto& [key, conflict] : conflicts) {
    if (record_.checkpoint < replays_until_ || !conflict.overwrite.is_marked ||
        (conflict.row.empty() && source_wins(conflict, stop))) {
      doubtful.emplace(key, Conflict{conflict.overwrite});
    }
  }
  level(find_differing(doubtful, stop), doubtful, stop);
  resolve(conflicts, stop);

  Rows looked_up(changes.marked.width());
  for (const Row key : changes.marked) looked_up.append_copy(key);
  return looked_up;
}

void Conflicts::pass_watermark(const Watermark& watermark, Stop stop) {
  log_.await_capture(watermark, stop);
  log_.require_no_gap();
  look_ahead();
}

void Conflicts::look_ahead() {
  overwrites_.trim(record_.checkpoint);
  scanned_until_ = std::max(scanned_until_, record_.checkpoint);
  const Offset end = log_.journal_end();
  while (scanned_until_ < end) {
    // In pieces, so that the journal is not kept busy while they are parsed.
    Arena arena;
    std::vector<std::string_view> entries;
    log_.read(scanned_until_, [&](std::string_view entry) {
      entries.push_back(arena.keep(entry));
      return arena.used() < mebibyte;
    });
    if (entries.empty()) throw NeedsResync("the journal lost entries that it had");
    for_each_key_change(entries, scanned_until_, table_, *record_.shape,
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
      record_.shape->source.holds_documents && !table_.mapping.selection.unselected;
  const auto note = [&](const KeyChange& change) {
    if (change.transaction.is_marked) return;
    if (change.key.empty()) {
      conflicts.clear();
      for (const auto& entry : overwrites_.by_key()) conflict_at(entry.first, change.number);
    } else if (Conflict* conflict = conflict_at(packed(change.key), change.number)) {
      if (change.stamp.is_repeat && wins_by_time(conflict->stamp, change.stamp)) return;
      conflict->row = change.row.empty() ? Rows() : filled_in(change.row, conflict->row);
      conflict->stamp = change.stamp;
      if (change.place.empty()) {
        conflict->updates.clear();
      } else if (has_whole_documents) {
        conflict->updates.emplace_back(change.place);
      }
    }
  };
  for_each_key_change(entries, record_.checkpoint, table_, *record_.shape, note);
  for (const auto& [key, conflict] : conflicts) found_[key] = conflict.overwrite.number;
  recover_superseded(conflicts);
  // An unmarked repeat is sent like any change, unless it has landed on a later one.
  std::erase_if(conflicts, [&](const auto& one) {
    const Overwrites::Overwrite& overwrite = one.second.overwrite;
    return !overwrite.is_marked &&
           !(overwrite.stands && wins_by_time(one.second.stamp, overwrite.stamp));
  });
  return conflicts;
}

void Conflicts::recover_superseded(ByKey& conflicts) {
  std::map<ChangeNumber, Conflict*> wanted;
  for (auto& [key, conflict] : conflicts) {
    const std::optional<Overwrites::Superseded>& superseded = conflict.overwrite.superseded;
    if (superseded && conflict.overwrite.stands && superseded->number.entry >= record_.checkpoint &&
        wins_by_time(superseded->stamp, conflict.stamp)) {
      wanted.emplace(superseded->number, &conflict);
    }
  }
  const auto take = [&](const KeyChange& change) {
    const auto found = wanted.extract(change.number);
    if (!found) return;
    Conflict& conflict = *found.mapped();
    conflict.row = change.row.empty() ? Rows() : filled_in(change.row, {});
    conflict.stamp = change.stamp;
    conflict.is_superseded = true;
  };
  while (!wanted.empty()) {
    const ChangeNumber next = wanted.begin()->first;
    log_.read(next.entry, [&](std::string_view entry) {
      for_each_key_change({&entry, 1}, next.entry, table_, *record_.shape, take);
      return false;
    });
    if (wanted.contains(next)) throw NeedsResync("the journal lost entries that it had");
  }
}

bool Conflicts::wins_by_time(const CommitTimes::Stamp& one, const CommitTimes::Stamp& other) const {
  return table_.entity.conflict_winner == ConflictWinner::automatic && one.is_later_than(other);
}

// Leaves out the rows that the source has changed again. Those need nothing, because that change
// will be sent.
Rows Conflicts::keys_of(const ByKey& conflicts) const {
  Rows keys(table_.mapping.selection.key.size());
  for (const auto& [key, conflict] : conflicts) {
    if (conflict.overwrite.stands) keys.append_copy(unpacked_key(key, keys.width())[0]);
  }
  return keys;
}

Rows Conflicts::find_differing(const ByKey& conflicts, Stop stop) {
  const Rows keys = keys_of(conflicts);
  Rows differing(keys.width());
  const MappedRows mapped = table_.mapper.map_keys(keys);
  if (mapped.rows.empty()) return differing;
  Rows fit(keys.width());
  for (const std::size_t row : kept_rows(keys, mapped)) fit.append(keys[row]);

  if (!reader_) reader_ = table_.open_reader(stop);
  const std::vector<std::uint64_t> transactions = overwriting_transactions(conflicts);
  const std::vector<Finding> findings =
      recheck(table_, *reader_, reader_->addresses(mapped.rows, stop), fit, transactions, stop);
  for (std::size_t row = 0; row < fit.size(); ++row) {
    if (findings[row].differs()) differing.append_copy(fit[row]);
  }
  return differing;
}

void Conflicts::level(const Rows& keys, const ByKey& conflicts, Stop stop) {
  // The source's row is now the other side's change, and goes back with that one's time.
  for (const Row key : keys) times_.set(key, repeat_of(conflicts.at(packed(key)).overwrite.stamp));
  row_writer_.refresh(keys, overwriting_transactions(conflicts), stop);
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
    const Entity& entity = table_.entity;
    if (!unmarked_) {
      unmarked_.emplace(table_, entity.config.changes.method, entity.config.changes.batch, stop,
                        RowWriter::Echo::wanted);
      unmarked_->note(times_);
    }
    const Rows rows = restore_rows(conflicts, stop);
    const std::size_t key_width = table_.mapping.selection.key.size();
    Folded removal{false,
                   Rows(key_width),
                   Rows(rows.width()),
                   Rows(rows.width()),
                   Rows(rows.width()),
                   Rows(key_width),
                   Rows(key_width)};
    for (const auto& [key, conflict] : conflicts) {
      times_.set(unpacked_key(key, key_width)[0], repeat_of(conflict.stamp));
      if (conflict.row.empty()) Unpacker(key).row(removal.deletes);
    }
    unmarked_->apply(removal, stop);
    // Not by apply(), whose delete of a row that fails the filter would come back to the source.
    unmarked_->load(rows, /*are_new=*/false, stop);
  }
  for (const auto& [key, was_written_again] : outcomes) {
    const bool is_restored = conflicts.contains(key) && !conflicts.at(key).is_superseded;
    report(key, was_written_again || is_restored, was_written_again);
  }
}

// What the log left out is taken from the source's present row.
Rows Conflicts::restore_rows(ByKey& conflicts, Stop stop) {
  const Selection& selection = table_.mapping.selection;
  Source& source = *table_.entity.source;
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
    source.reader().lookup(selection, keys, overwriting_transactions(conflicts),
                           table_.entity.config.changes.batch, complete, stop);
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
      document = source.documents()->redo_update(document, update);
    }
    rows.append(row.first(row.size() - 1));
    rows.push_copy(Cell(document));
  }
  return rows;
}

// The opposite pipeline sees the same two databases and tables, the other way round.
bool Conflicts::source_wins(const Conflict& conflict, Stop stop) {
  const Entity& entity = table_.entity;
  if (entity.conflict_winner != ConflictWinner::automatic) {
    return entity.conflict_winner == ConflictWinner::source;
  }
  // Equal times mean that the change has come back to its own side, where it may be made again.
  if (conflict.stamp.made_at && conflict.overwrite.stamp.made_at) {
    return !conflict.overwrite.stamp.is_later_than(conflict.stamp);
  }
  if (!source_sorts_first_) {
    const std::string source = entity.source->identify(stop).id;
    const std::string target = entity.target->identify(stop).id;
    source_sorts_first_ = std::tie(source, record_.shape->source.revision.identity) <
                          std::tie(target, record_.shape->target_identity);
  }
  return *source_sorts_first_;
}

void Conflicts::report(const std::string& key, bool source_has_won, bool was_written_again) {
  Overwrites::Overwrite* overwrite = overwrites_.after({}, key);
  if (overwrite != nullptr &&
      std::exchange(overwrite->reported_as_won, source_has_won) == source_has_won) {
    return;
  }
  table_.status.update([](EntityStatus& status) { ++status.conflicts; });
  const Rows cells = unpacked_key(key, table_.mapping.selection.key.size());
  // Where the log has no notes, what was written again may be the target's change, restored.
  const std::string outcome =
      was_written_again
          ? "The source's row has been written again since, and is kept."
          : fmt::format("The {}'s change is kept.", source_has_won ? "source" : "target");
  log::warn(record_.id, {.code = "row.conflict",
                         .summary = fmt::format("Both sides changed a row of {} ({}). {}",
                                                table_.entity.stream(),
                                                table_.mapper.describe_key(cells[0]), outcome)});
}

}  // namespace rowtide
