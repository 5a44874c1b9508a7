#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/lane/open_table.h"
#include "engine/mirror/commit_times.h"
#include "engine/mirror/culprits.h"
#include "engine/mirror/fold.h"
#include "engine/mirror/postponed.h"
#include "engine/mirror/source_batch.h"
#include "engine/verify/write_log.h"

namespace rowtide {

// Maps source rows and writes them durably, isolating those that are refused. One thread at a time.
//
// A refused row is parked, or else thrown as RowRefused under `on_bad_row: stop`. One that only
// clashes with another row is always parked, because that row's own change may be still to come.
//
// For a table with no key, a row's key is the whole row.
class RowWriter {
 public:
  // In a two-way sync, writes are marked so that they do not come back, unless they are meant to.
  enum class Echo : std::uint8_t { suppressed, wanted };

  RowWriter(OpenTable& table, WriteMethod method, BatchLimit limit, Stop stop,
            Echo echo = Echo::suppressed);

  // Writes within the transactions of an atomic session, which it borrows, and never commits. A row
  // that clashes waits for the later writes of its transaction. Calls may throw TransactionLost.
  RowWriter(OpenTable& table, WriteMethod method, BatchLimit limit, TableSession& session,
            Stop stop);

  // For a two-way sync: has each write carry a note of when its rows were first committed, taken
  // from `times`, which it borrows.
  void note(const CommitTimes& times) { times_ = &times; }

  // Rows of a copy. `are_new`: the target lacked their keys when the copy began.
  void load(const Rows& rows, bool are_new, Stop stop);

  // Logged changes, with a lookup for the keys that are marked.
  void apply(const Folded& changes, Stop stop);

  // Makes the target's rows with these source keys what the source has now. A lookup waits until
  // it can see `transactions`.
  void refresh(const Rows& keys, std::span<const std::uint64_t> transactions, Stop stop);

  // Deletes target rows by address.
  void erase(const Rows& addresses, Stop stop);
  // Deletes all rows within the entity's scope, foreign ones too.
  void empty(Stop stop);

  // ── In an atomic session. See TransactionPart.

  const TableSession& session() const { return session_; }
  TableWriter& table_writer() const { return *writer_; }
  // What the open transaction has written. Null unless the entity has to read its target.
  const WriteLog* uncommitted() const { return uncommitted_.get(); }
  // Deletes the rows that the source has truncated.
  void truncate(Stop stop);
  // Deletes all rows, for a load that brings them back.
  void make_room(Stop stop);
  bool retry_deletes(Stop stop);
  bool retry_puts(Stop stop);
  bool has_clashes() const { return postponed_.has_clashes(); }
  // Whether it has looked up rows in place of refused ones.
  bool has_late_lookups() const { return has_late_lookups_; }
  void forget_late_lookups() { has_late_lookups_ = false; }
  void finish(bool may_park, Stop stop);
  void end(bool has_committed);

 private:
  // A SourceBatch as the target takes it.
  struct Mapped {
    MappedRows inserts;
    MappedRows upserts;
    Rows deletes;  // Source keys, with those that the filter adds.
    WriteBatch batch;
  };

  bool is_atomic() const { return !own_session_; }
  bool has_key() const { return !table_.mapping.selection.key.empty(); }
  // Makes one write, and commits it unless the session is atomic.
  void commit(const auto& write, Stop stop);
  void commit_rows(const auto& write, Stop stop);
  Mapped map(const SourceBatch& source, Stop stop);
  void begin_emptying();
  void note_emptying();
  void send(const SourceBatch& source, Stop stop);
  void isolate(const SourceBatch& source, Stop stop);
  void isolate_part(const SourceBatch& source, std::size_t first, std::size_t count, Stop stop);
  void blame(const SourceBatch& source, const Problem& reason, Stop stop);
  bool find_culprits(const SourceBatch& source, const Problem& reason, Stop stop);
  void send_without_culprits(const SourceBatch& source, Stop stop);
  void send_now(const SourceBatch& source, Stop stop);
  void send_in_parts(const SourceBatch& source, Stop stop);
  void write(const SourceBatch& source, Stop stop);
  // Returns false if the rows must be looked up after all.
  bool patch(const Rows& rows, Stop stop);
  Rows without_foreign_keys(Rows keys, Stop stop);
  void claim(const WriteBatch& batch, Stop stop);
  Reader& reader(Stop stop);
  void tell_watchers(const WriteBatch& batch, Stop stop);
  void refuse(Row key, Problem reason, Stop stop);
  Rows parking_keys(Rows keys) const;
  void save_refusals(const SourceBatch& source);

  OpenTable& table_;
  const std::vector<std::size_t> key_;
  const WriteMethod method_;
  const BatchLimit limit_;
  const std::unique_ptr<TableSession> own_session_;
  TableSession& session_;
  const std::unique_ptr<TableWriter> writer_;
  std::unique_ptr<Reader> reader_;  // Opened only for a table that has foreign rows.
  const CommitTimes* times_ = nullptr;
  const Rows no_keys_;
  const Rows no_rows_;
  std::vector<QuarantinedRow> refused_;  // Not yet saved.

  // These are of the open transaction of an atomic session.
  Postponed postponed_{table_.scratch};
  bool postpones_deletes_ = false;
  std::shared_ptr<WriteLog> uncommitted_;
  bool has_late_lookups_ = false;
  // Where a refused row costs the whole transaction, these last until one commits. Writes become
  // smaller if only several rows together were refused.
  Culprits culprits_;
  std::size_t most_per_write_ = limit_.rows;
  bool may_patch_ = true;
};

// The problem that names a refused row. `reason` says what is wrong with it.
Problem row_refused(const OpenTable& table, Row key, const Problem& reason);

// The reason to refuse a key that several source rows have.
Problem duplicate_key();

}  // namespace rowtide
