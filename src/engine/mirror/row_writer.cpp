#include "engine/mirror/row_writer.h"

#include <absl/cleanup/cleanup.h>
#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "engine/failpoint.h"
#include "engine/lane/signals.h"
#include "engine/mirror/existing_keys.h"
#include "engine/schema/table_plan.h"
#include "model/spill.h"

namespace rowtide {
namespace {

// Keys in one lookup, which bounds what is held about them.
constexpr std::size_t keys_per_lookup = 20'000;
constexpr std::size_t lookup_batch_bytes = 4 * mebibyte;

// Returns `puts` without the unfit ones, which join the refusals of `mapped`. They are what is left
// of `source`, and start at `first` among the batch's puts.
Rows without_unfit(const Rows& puts, std::size_t first, const UnfitRows& unfit, const Rows& source,
                   MappedRows& mapped) {
  const std::vector<std::size_t> origins = kept_rows(source, mapped);
  Rows fit(puts.width());
  for (std::size_t row = 0; row < puts.size(); ++row) {
    const auto reason = unfit.reasons().find(first + row);
    if (reason == unfit.reasons().end()) {
      fit.append_copy(puts[row]);
    } else {
      mapped.refused.push_back({origins[row], reason->second});
    }
  }
  std::ranges::sort(mapped.refused, {}, &MappedRows::Refusal::row);
  return fit;
}

std::vector<std::size_t> key_columns(const Selection& selection) {
  if (!selection.key.empty()) return selection.key;
  std::vector<std::size_t> all(selection.columns.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

Problem row_refused(const OpenTable& table, Row key, const Problem& reason) {
  const std::string column = reason.column.empty() ? "" : ", column " + reason.column;
  return {
      .code = "row.refused",
      .summary = fmt::format(
          "A row of {} is refused ({}{}). {}", table.entity.stream(),
          table.mapping.selection.key.empty() ? "it has no key" : table.mapper.describe_key(key),
          column, reason.summary),
      .cause = reason.cause,
      .fix = reason.fix,
      .column = reason.column,
      .conflict = reason.conflict};
}

Problem duplicate_key() {
  return {.code = "row.duplicate_key",
          .summary = "Several rows of the source have this key.",
          .fix = "Make the key unique on the source, or choose another `key`.",
          .retry = Retry::without_row};
}

RowWriter::RowWriter(OpenTable& table, WriteMethod method, BatchLimit limit, Stop stop, Echo echo)
    : table_(table),
      key_(key_columns(table.mapping.selection)),
      method_(method),
      limit_(limit),
      own_session_(table.entity.target->tables()->open_session(
          {.is_marked = table.entity.conflict_winner && echo == Echo::suppressed})),
      session_(*own_session_),
      writer_(session_.open_writer(table.mapping.target, stop)),
      no_keys_(key_.size()),
      no_rows_(table.mapping.selection.columns.size()) {}

RowWriter::RowWriter(OpenTable& table, WriteMethod method, BatchLimit limit, TableSession& session,
                     Stop stop)
    : table_(table),
      key_(key_columns(table.mapping.selection)),
      method_(method),
      limit_(limit),
      session_(session),
      writer_(session_.open_writer(table.mapping.target, stop)),
      no_keys_(key_.size()),
      no_rows_(table.mapping.selection.columns.size()),
      postpones_deletes_(table.references.is_referenced && !table.mapping.is_reloaded) {}

void RowWriter::load(const Rows& rows, bool are_new, Stop stop) {
  send({no_keys_, are_new ? rows : no_rows_, are_new ? no_rows_ : rows, false, are_new}, stop);
}

void RowWriter::apply(const Folded& changes, Stop stop) {
  const bool reads_target = table_.ownership.has_foreign_rows() ||
                            table_.entity.config.on_duplicate_key != OnDuplicateKey::upsert;
  if (is_atomic() && reads_target && !table_.mapping.is_reloaded && !uncommitted_)
    uncommitted_ = std::make_shared<WriteLog>(table_.open_reader(stop), table_.scratch);
  if (changes.truncated) truncate(stop);
  if (table_.mapping.is_reloaded)
    return send({changes.deletes, changes.inserts, no_rows_, false}, stop);
  for (const auto& refusal : table_.mapper.map_keys(changes.keyless).refused) {
    refuse(changes.keyless[refusal.row], refusal.problem, stop);
  }
  try {
    send({changes.deletes, changes.inserts, changes.upserts}, stop);
    if (!patch(changes.patches, stop)) {
      refresh(changes.patches.project(key_), changes.transactions, stop);
    }
    refresh(changes.marked, changes.transactions, stop);
  } catch (const RowRefused&) {
    // The source may have mended the row since, so only its present rows can stop the entity.
    has_late_lookups_ = true;
    Rows keys = changes.marked.slice(0, changes.marked.size());
    for (const Rows* rows : {&changes.inserts, &changes.upserts, &changes.patches}) {
      for (const Row row : *rows) keys.append(row, key_);
    }
    send({changes.deletes, no_rows_, no_rows_}, stop);
    refresh(keys, changes.transactions, stop);
  }
}

void RowWriter::refresh(const Rows& keys, std::span<const std::uint64_t> transactions, Stop stop) {
  if (keys.size() > keys_per_lookup) {
    for (std::size_t first = 0; first < keys.size(); first += keys_per_lookup) {
      refresh(overlap(keys, 0, first, keys_per_lookup), transactions, stop);
    }
    return;
  }
  if (keys.empty()) return;

  // Keys first: deletes must go before puts, and the rows may be too large to hold until then.
  absl::flat_hash_map<std::string, std::size_t> found;
  Rows present(keys.width());
  const auto count = [&](const Rows& batch) {
    for (const Row key : batch) {
      if (++found[packed(key)] == 1) present.append_copy(key);
    }
  };
  Source& source = *table_.entity.source;
  const BatchLimit limit{limit_.rows, std::min(limit_.bytes, lookup_batch_bytes)};
  source.reader().lookup(table_.key_selection(), keys, transactions, limit, count, stop);

  Rows gone(keys.width());
  Rows single(keys.width());
  for (const Row key : keys) {
    if (!found.contains(packed(key))) gone.append(key);
  }
  for (const Row key : present) {
    if (found[packed(key)] == 1) {
      single.append(key);
    } else {
      refuse(key, duplicate_key(), stop);
    }
  }

  // A row that goes between the two lookups has a change of its own in the journal.
  const auto put = [&](const Rows& rows) {
    table_.confirm_rules(stop);
    send({gone, no_rows_, rows}, stop);
    gone.truncate(0);
  };
  if (!single.empty())
    source.reader().lookup(table_.mapping.selection, single, {}, limit, put, stop);
  put(no_rows_);
}

void RowWriter::commit(const auto& write, Stop stop) {
  table_.confirm_target(stop);
  write();
  if (is_atomic()) return;
  for (const Problem& warning : session_.commit(stop)) table_.add_warning(warning);
}

// In an atomic session, TargetTransaction has the failpoint that follows the commit.
void RowWriter::commit_rows(const auto& write, Stop stop) {
  failpoint::before("write", table_.entity.id);
  commit(write, stop);
  if (!is_atomic()) failpoint::after("write", table_.entity.id);
}

void RowWriter::erase(const Rows& addresses, Stop stop) {
  commit([&] { writer_->erase(addresses, stop); }, stop);
}

void RowWriter::empty(Stop stop) {
  begin_emptying();
  failpoint::around("empty", table_.entity.id,
                    [&] { commit([&] { writer_->truncate(stop); }, stop); });
  if (uncommitted_) uncommitted_->emptying();
  table_.quarantine.clear();
}

// The source has deleted its own rows, and nobody else's.
void RowWriter::truncate(Stop stop) {
  if (table_.ownership.state() == Ownership::State::own) return empty(stop);
  begin_emptying();
  if (!table_.ownership.has_foreign_rows() || table_.mapping.is_reloaded) {
    throw NeedsResync("the source table was truncated", Sweep::source_deleted);
  }
  // Some targets cannot be written to while a scan is open.
  Spill own(table_.scratch);
  const auto note = [&](const Rows& addresses) {
    for (const Row address : table_.ownership.own_among(addresses))
      own.add({address[0].value(), {}});
  };
  reader(stop).scan(Reader::Detail::addresses, limit_, note, stop);
  if (uncommitted_) uncommitted_->visit(note);  // The scan sees only what is committed.
  own.read_groups(lookup_batch_bytes, [&](const std::vector<Spill::Record>& records) {
    Rows addresses;
    for (const Spill::Record& record : records) addresses.push(Cell(record.key));
    for (std::size_t first = 0; first < addresses.size(); first += keys_per_lookup) {
      failpoint::around("empty", table_.entity.id,
                        [&] { erase(overlap(addresses, 0, first, keys_per_lookup), stop); });
    }
  });
  table_.quarantine.clear();
}

void RowWriter::begin_emptying() {
  const Entity& entity = table_.entity;
  if (!entity.may_empty) {
    throw Error({.code = "entity.emptying_forbidden",
                 .summary = fmt::format("{} was truncated, but the target {} forbids emptying.",
                                        entity.stream(), entity.config.target),
                 .fix = "Run `rowtide resync` to delete the rows that the source no longer has, "
                        "or set `allow_emptying: true`."});
  }
  note_emptying();
}

void RowWriter::make_room(Stop stop) {
  note_emptying();
  commit([&] { writer_->truncate(stop); }, stop);
  table_.quarantine.clear();
}

void RowWriter::note_emptying() {
  require_own_rows(table_.entity, table_.mapping.target);
  postponed_.clear();
  for (const auto& entry : table_.watchers) {
    if (const auto watcher = entry.lock()) watcher->emptying();
  }
}

void RowWriter::send(const SourceBatch& source, Stop stop) {
  if (source.size() == 0 && refused_.empty()) return;
  try {
    if (!postponed_.empty()) postponed_.supersede(source.keys(key_));
    culprits_.size() == 0 ? send_in_parts(source, stop) : send_without_culprits(source, stop);
    save_refusals(source);
  } catch (...) {
    refused_.clear();
    throw;
  }
}

void RowWriter::send_without_culprits(const SourceBatch& source, Stop stop) {
  const auto without_culprits = [&](const Rows& rows, bool are_keys) {
    Rows others(rows.width());
    for (const Row row : rows) {
      const Problem* const reason = are_keys ? culprits_.of_delete(row) : culprits_.of_put(row);
      if (reason == nullptr) {
        others.append(row);
        continue;
      }
      Rows one(rows.width());
      one.append(row);
      refuse(are_keys ? row : one.project(key_)[0], *reason, stop);
    }
    return others;
  };
  send_in_parts(
      {without_culprits(source.deletes, true), without_culprits(source.inserts, false),
       without_culprits(source.upserts, false), source.deletes_filtered, source.is_first_copy},
      stop);
}

void RowWriter::send_in_parts(const SourceBatch& source, Stop stop) {
  const std::size_t per_write = std::clamp<std::size_t>(
      limit_.bytes * source.size() / (1 + source.bytes()), 1, most_per_write_);
  if (source.size() <= per_write) return isolate(source, stop);
  for (std::size_t first = 0; first < source.size(); first += per_write) {
    isolate_part(source, first, per_write, stop);
  }
}

void RowWriter::isolate(const SourceBatch& source, Stop stop) {
  const std::size_t size = source.size();
  try {
    write(source, stop);
  } catch (const TransactionLost& lost) {
    if (lost.problem().retry != Retry::without_row) throw;
    if (!find_culprits(source, lost.problem(), stop))
      most_per_write_ = std::max<std::size_t>(1, size / 2);
    throw;
  } catch (const Error& error) {
    if (error.problem().retry != Retry::without_row) throw;
    if (size <= 1) return blame(source, error.problem(), stop);
    isolate_part(source, 0, size / 2, stop);
    isolate_part(source, size / 2, size - size / 2, stop);
  }
}

void RowWriter::isolate_part(const SourceBatch& source, std::size_t first, std::size_t count,
                             Stop stop) {
  source.with_part(first, count, [&](const SourceBatch& part) { isolate(part, stop); });
}

// `source` is one row, or one delete.
void RowWriter::blame(const SourceBatch& source, const Problem& reason, Stop stop) {
  const Rows key = source.keys(key_);
  const bool may_wait = reason.conflict && is_atomic() && !table_.mapping.is_reloaded;
  if (!may_wait || !postponed_.hold(key[0], source.only_put(), reason))
    refuse(key[0], reason, stop);
}

bool RowWriter::find_culprits(const SourceBatch& source, const Problem& reason, Stop stop) {
  const bool stops = table_.entity.config.on_bad_row == OnBadRow::stop;
  const auto try_alone = [&](const SourceBatch& part) {
    writer_->write(map(part, stop).batch, method_, stop);
    session_.rollback(stop);
  };
  return culprits_.search(source, reason, stops ? culprits_.size() : Quarantine::capacity,
                          try_alone);
}

RowWriter::Mapped RowWriter::map(const SourceBatch& source, Stop stop) {
  Mapped mapped{.inserts = table_.mapper.map(source.inserts),
                .upserts = table_.mapper.map(source.upserts),
                .deletes = source.deletes.slice(0, source.deletes.size())};
  if (source.deletes_filtered && has_key()) {
    for (const std::size_t row : mapped.inserts.filtered)
      mapped.deletes.append(source.inserts[row], key_);
    for (const std::size_t row : mapped.upserts.filtered)
      mapped.deletes.append(source.upserts[row], key_);
  }
  if (postpones_deletes_) postponed_.delete_later(std::exchange(mapped.deletes, Rows(key_.size())));
  // A whole row that is filtered out or refused is not on the target, so it needs no delete.
  Rows deletes = has_key() ? without_foreign_keys(table_.mapper.map_keys(mapped.deletes).rows, stop)
                           : table_.mapper.map(mapped.deletes).rows;
  mapped.batch = {std::move(deletes), std::move(mapped.inserts.rows),
                  std::move(mapped.upserts.rows), source.is_first_copy};
  return mapped;
}

void RowWriter::write(const SourceBatch& source, Stop stop) {
  Mapped mapped = map(source, stop);
  auto& [inserts, upserts, deletes, batch] = mapped;
  if (times_ != nullptr) {
    batch.note = times_->note(SourceBatch{deletes, source.inserts, source.upserts}.keys(key_),
                              table_.mapping.target.table, batch.deletes);
  }
  if (batch.size() > 0) tell_watchers(batch, stop);
  while (batch.size() > 0) {
    try {
      commit_rows([&] { writer_->write(mapped.batch, method_, stop); }, stop);
      break;
    } catch (const UnfitRows& unfit) {
      batch.upserts =
          without_unfit(batch.upserts, batch.inserts.size(), unfit, source.upserts, upserts);
      batch.inserts = without_unfit(batch.inserts, 0, unfit, source.inserts, inserts);
    }
  }
  claim(batch, stop);

  const auto account = [&](const MappedRows& outcome, const Rows& rows) {
    table_.count_adjustments(table_.mapping.target, outcome);
    for (const auto& [row, reason] : outcome.refused) {
      refuse(rows.slice(row, 1).project(key_)[0], reason, stop);
    }
  };
  account(inserts, source.inserts);
  account(upserts, source.upserts);
}

bool RowWriter::patch(const Rows& rows, Stop stop) {
  if (rows.empty()) return true;
  if (postponed_.has_clashes() || !may_patch_)
    return false;  // The target may lack the row's last change.
  MappedRows mapped = table_.mapper.map(rows);
  if (!mapped.refused.empty()) return false;
  const WriteBatch batch{.upserts = std::move(mapped.rows)};
  tell_watchers(batch, stop);
  bool found_all = false;
  try {
    commit_rows([&] { found_all = writer_->patch(batch.upserts, stop); }, stop);
  } catch (const TransactionLost& lost) {
    if (lost.problem().retry == Retry::without_row) may_patch_ = false;
    throw;
  } catch (const Error& error) {
    if (error.problem().retry != Retry::without_row) throw;
    return false;
  }
  if (found_all) table_.count_adjustments(table_.mapping.target, mapped);
  return found_all;
}

// Under a filter, a foreign row may have the key of a source row that was never meant to arrive.
// In a two-way sync, though, a row that was listed may have reached the source since.
Rows RowWriter::without_foreign_keys(Rows keys, Stop stop) {
  if (!table_.ownership.has_foreign_rows() || table_.mapping.where.empty() || keys.empty() ||
      table_.entity.conflict_winner)
    return keys;
  const std::vector<bool> foreign =
      table_.ownership.are_foreign(reader(stop).addresses(keys, stop));
  Rows own(keys.width());
  for (std::size_t row = 0; row < keys.size(); ++row) {
    if (!foreign[row]) own.append_copy(keys[row]);
  }
  return own;
}

void RowWriter::claim(const WriteBatch& batch, Stop stop) {
  if (!table_.ownership.has_foreign_rows() || !has_key() || batch.size() == 0) return;
  const std::vector<std::size_t>& key = table_.mapping.target.key;
  Rows keys = batch.deletes.slice(0, batch.deletes.size());
  for (const Row row : batch.inserts) keys.append(row, key);
  for (const Row row : batch.upserts) keys.append(row, key);
  table_.ownership.claim(reader(stop).addresses(keys, stop));
}

Reader& RowWriter::reader(Stop stop) {
  if (!reader_) reader_ = table_.open_reader(stop);
  return *reader_;
}

void RowWriter::tell_watchers(const WriteBatch& batch, Stop stop) {
  const auto tell = [&](WriteWatcher& watcher) {
    watcher.writing(batch.deletes, stop);
    if (!has_key()) return watcher.writing(batch.inserts, stop);
    watcher.writing(batch.inserts.project(table_.mapping.target.key), stop);
    watcher.writing(batch.upserts.project(table_.mapping.target.key), stop);
  };
  if (uncommitted_) tell(*uncommitted_);
  for (const auto& entry : table_.watchers) {
    if (const auto watcher = entry.lock()) tell(*watcher);
  }
}

// A whole row is parked under its digest, so that the store holds none of its values.
Rows RowWriter::parking_keys(Rows keys) const {
  if (has_key()) return keys;
  Rows digests;
  for (const Row row : keys) digests.push_copy(Cell(digest_of(row)));
  return digests;
}

void RowWriter::refuse(Row key, Problem reason, Stop stop) {
  reason.conflict &= !table_.mapping.is_reloaded;  // No look-up could try it again.
  // A value that does not fit may be the first sign of a wider column or a new label.
  if (refused_.empty()) table_.confirm_schema(stop);
  Problem problem = row_refused(table_, key, reason);
  if (table_.entity.config.on_bad_row == OnBadRow::stop && !problem.conflict) {
    throw RowRefused(std::move(problem));
  }
  Rows keys(key.size());
  keys.append(key);
  refused_.push_back({packed(parking_keys(std::move(keys))[0]),
                      has_key() ? table_.mapper.describe_key(key) : "no key", std::move(problem)});
  // This throws, rather than go on isolating rows that cannot be parked.
  if (refused_.size() > Quarantine::capacity) table_.quarantine.update(refused_, no_keys_);
}

void RowWriter::save_refusals(const SourceBatch& source) {
  if (refused_.empty() && table_.quarantine.empty()) return;
  table_.quarantine.update(refused_, parking_keys(source.keys(key_)));
  table_.log_parked(refused_);
  refused_.clear();
}

// Postpones none of its deletes.
void RowWriter::send_now(const SourceBatch& source, Stop stop) {
  const absl::Cleanup restore = [this, postpones = std::exchange(postpones_deletes_, false)] {
    postpones_deletes_ = postpones;
  };
  send(source, stop);
}

bool RowWriter::retry_deletes(Stop stop) {
  return postponed_.take_deletes(key_.size(), [&](const Rows& keys) {
    send_now({keys, no_rows_, no_rows_}, stop);
  });
}

// Also tries again the deletes that rows stood in the way of.
bool RowWriter::retry_puts(Stop stop) {
  if (!postponed_.has_clashes()) return false;
  const std::vector<Postponed::Clash> clashes = postponed_.take_clashes();
  Rows deletes(key_.size());
  Rows puts(no_rows_.width());
  for (const Postponed::Clash& clash : clashes)
    clash.row.empty() ? deletes.append(clash.key[0]) : puts.append(clash.row[0]);
  send_now({deletes, no_rows_, puts}, stop);
  return postponed_.clash_count() < clashes.size();
}

void RowWriter::finish(bool may_park, Stop stop) {
  if (!postponed_.has_clashes()) return;
  const absl::Cleanup forget = [this] { refused_.clear(); };
  for (const Postponed::Clash& clash : postponed_.take_clashes())
    refuse(clash.key[0], clash.reason, stop);
  if (!may_park && table_.entity.config.on_bad_row == OnBadRow::stop)
    throw RowRefused(refused_.front().problem);
  save_refusals({no_keys_, no_rows_, no_rows_});
}

void RowWriter::end(bool has_committed) {
  postponed_.clear();
  if (uncommitted_) uncommitted_->clear();
  has_late_lookups_ = false;
  if (!has_committed) return;
  culprits_ = {};
  most_per_write_ = limit_.rows;
  may_patch_ = true;
}

}  // namespace rowtide
