#include "engine/mirror/row_writer.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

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

// The part of `rows` within [first, first + count) of a longer list in which it starts at `start`.
Rows overlap(const Rows& rows, std::size_t start, std::size_t first, std::size_t count) {
  const auto clamped = [&](std::size_t index) {
    return std::clamp(index, start, start + rows.size()) - start;
  };
  return rows.slice(clamped(first), clamped(first + count) - clamped(first));
}

std::size_t value_bytes(const Rows& rows) {
  std::size_t bytes = 0;
  for (const Row row : rows) {
    for (const Cell cell : row) bytes += cell.value().size();
  }
  return bytes;
}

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

}  // namespace

Problem row_refused(const OpenTable& table, Row key, const Problem& reason) {
  const std::string column = reason.column.empty() ? "" : ", column " + reason.column;
  return {.code = "row.refused",
          .summary = fmt::format("A row of {} is refused ({}{}). {}", table.entity.stream(),
                                 key.empty() ? "it has no key" : table.mapper.describe_key(key),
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
      key_(table.mapping.selection.key),
      method_(method),
      limit_(limit),
      session_(table.entity.target->tables()->open_session(
          {.is_marked = table.entity.conflict_winner && echo == Echo::suppressed})),
      writer_(session_->open_writer(table.mapping.target, stop)),
      no_keys_(key_.size()),
      no_rows_(table.mapping.selection.columns.size()) {}

void RowWriter::load(const Rows& rows, bool are_new, Stop stop) {
  send({no_keys_, are_new ? rows : no_rows_, are_new ? no_rows_ : rows, false, are_new}, stop);
}

void RowWriter::apply(const Folded& changes, Stop stop) {
  if (changes.truncated) truncate(stop);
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
  for (const Problem& warning : session_->commit(stop)) table_.add_warning(warning);
}

void RowWriter::erase(const Rows& addresses, Stop stop) {
  commit([&] { writer_->erase(addresses, stop); }, stop);
}

void RowWriter::empty(Stop stop) {
  begin_emptying();
  failpoint::around("empty", table_.entity.id,
                    [&] { commit([&] { writer_->truncate(stop); }, stop); });
  table_.quarantine.clear();
}

// The source has deleted its own rows, and nobody else's.
void RowWriter::truncate(Stop stop) {
  if (table_.ownership.state() == Ownership::State::own) return empty(stop);
  begin_emptying();
  if (!table_.ownership.has_foreign_rows()) {
    throw NeedsResync("the source table was truncated", Sweep::source_deleted);
  }
  // Some targets cannot be written to while a scan is open.
  Spill own(table_.scratch);
  const auto note = [&](const Rows& addresses) {
    for (const Row address : table_.ownership.own_among(addresses))
      own.add({address[0].value(), {}});
  };
  reader(stop).scan(Reader::Detail::addresses, limit_, note, stop);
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
  require_own_rows(entity, table_.mapping.target);
  for (const auto& entry : table_.watchers) {
    if (const auto watcher = entry.lock()) watcher->emptying();
  }
}

void RowWriter::send(const SourceBatch& source, Stop stop) {
  try {
    const std::size_t bytes = 1 + value_bytes(source.inserts) + value_bytes(source.upserts);
    const std::size_t per_write =
        std::clamp<std::size_t>(limit_.bytes * source.size() / bytes, 1, limit_.rows);
    if (source.size() <= per_write) {
      isolate(source, stop);
    } else {
      for (std::size_t first = 0; first < source.size(); first += per_write) {
        isolate_part(source, first, per_write, stop);
      }
    }
    save_refusals(source);
  } catch (...) {
    refused_.clear();
    throw;
  }
}

void RowWriter::isolate(const SourceBatch& source, Stop stop) {
  try {
    write(source, stop);
  } catch (const Error& error) {
    if (error.problem().retry != Retry::without_row) throw;
    const std::size_t size = source.size();
    if (size > 1) {
      isolate_part(source, 0, size / 2, stop);
      isolate_part(source, size / 2, size - size / 2, stop);
    } else if (!source.deletes.empty()) {
      refuse(source.deletes[0], error.problem(), stop);
    } else {
      const Rows& row = source.inserts.empty() ? source.upserts : source.inserts;
      refuse(row.project(key_)[0], error.problem(), stop);
    }
  }
}

void RowWriter::isolate_part(const SourceBatch& source, std::size_t first, std::size_t count,
                             Stop stop) {
  // Updates go before inserts, which may take over unique values that they give up.
  const std::size_t deletes = source.deletes.size();
  isolate({overlap(source.deletes, 0, first, count),
           overlap(source.inserts, deletes + source.upserts.size(), first, count),
           overlap(source.upserts, deletes, first, count), source.deletes_filtered,
           source.is_first_copy},
          stop);
}

void RowWriter::write(const SourceBatch& source, Stop stop) {
  MappedRows inserts = table_.mapper.map(source.inserts);
  MappedRows upserts = table_.mapper.map(source.upserts);
  Rows deletes = source.deletes.slice(0, source.deletes.size());
  if (source.deletes_filtered) {
    for (const std::size_t row : inserts.filtered) deletes.append(source.inserts[row], key_);
    for (const std::size_t row : upserts.filtered) deletes.append(source.upserts[row], key_);
  }

  WriteBatch batch{without_foreign_keys(table_.mapper.map_keys(deletes).rows, stop),
                   std::move(inserts.rows), std::move(upserts.rows), source.is_first_copy};
  if (times_ != nullptr) {
    Rows keys = deletes.slice(0, deletes.size());
    for (const Row row : source.inserts) keys.append(row, key_);
    for (const Row row : source.upserts) keys.append(row, key_);
    batch.note = times_->note(keys, table_.mapping.target.table, batch.deletes);
  }
  if (batch.size() > 0) tell_watchers(batch, stop);
  while (batch.size() > 0) {
    try {
      failpoint::around("write", table_.entity.id,
                        [&] { commit([&] { writer_->write(batch, method_, stop); }, stop); });
      break;
    } catch (const UnfitRows& unfit) {
      batch.upserts =
          without_unfit(batch.upserts, batch.inserts.size(), unfit, source.upserts, upserts);
      batch.inserts = without_unfit(batch.inserts, 0, unfit, source.inserts, inserts);
    }
  }
  claim(batch, stop);

  const auto account = [&](const MappedRows& mapped, const Rows& rows) {
    table_.count_adjustments(table_.mapping.target, mapped);
    for (const auto& [row, reason] : mapped.refused) {
      refuse(rows.slice(row, 1).project(key_)[0], reason, stop);
    }
  };
  account(inserts, source.inserts);
  account(upserts, source.upserts);
}

bool RowWriter::patch(const Rows& rows, Stop stop) {
  if (rows.empty()) return true;
  MappedRows mapped = table_.mapper.map(rows);
  if (!mapped.refused.empty()) return false;
  const WriteBatch batch{.upserts = std::move(mapped.rows)};
  tell_watchers(batch, stop);
  bool found_all = false;
  try {
    failpoint::around("write", table_.entity.id, [&] {
      commit([&] { found_all = writer_->patch(batch.upserts, stop); }, stop);
    });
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
  if (!table_.ownership.has_foreign_rows() || batch.size() == 0) return;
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
  for (const auto& entry : table_.watchers) {
    if (const auto watcher = entry.lock()) {
      watcher->writing(batch.deletes, stop);
      watcher->writing(batch.inserts.project(table_.mapping.target.key), stop);
      watcher->writing(batch.upserts.project(table_.mapping.target.key), stop);
    }
  }
}

void RowWriter::refuse(Row key, const Problem& reason, Stop stop) {
  // A value that does not fit may be the first sign of a wider column or a new label.
  if (refused_.empty()) table_.confirm_schema(stop);
  Problem problem = row_refused(table_, key, reason);
  if (table_.entity.config.on_bad_row == OnBadRow::stop && !problem.conflict) {
    throw RowRefused(std::move(problem));
  }
  refused_.push_back({packed(key), table_.mapper.describe_key(key), std::move(problem)});
  // This throws, rather than go on isolating rows that cannot be parked.
  if (refused_.size() > Quarantine::capacity) table_.quarantine.update(refused_, no_keys_);
}

void RowWriter::save_refusals(const SourceBatch& source) {
  if (refused_.empty() && table_.quarantine.empty()) return;
  Rows keys = source.deletes.slice(0, source.deletes.size());
  for (const Row row : source.inserts) keys.append(row, key_);
  for (const Row row : source.upserts) keys.append(row, key_);
  table_.quarantine.update(refused_, keys);
  table_.log_parked(refused_);
  refused_.clear();
}

}  // namespace rowtide
