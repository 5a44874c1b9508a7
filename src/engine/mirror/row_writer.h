#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/lane/open_table.h"
#include "engine/mirror/commit_times.h"
#include "engine/mirror/fold.h"

namespace rowtide {

// Maps source rows and writes them durably, isolating those that are refused. One thread at a time.
//
// A refused row is parked, or else thrown as RowRefused under `on_bad_row: stop`. One that only
// clashes with another row is always parked, because that row's own change may be still to come.
class RowWriter {
 public:
  // In a two-way sync, writes are marked so that they do not come back, unless they are meant to.
  enum class Echo : std::uint8_t { suppressed, wanted };

  RowWriter(OpenTable& table, WriteMethod method, BatchLimit limit, Stop stop,
            Echo echo = Echo::suppressed);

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

 private:
  // Source keys to delete and source rows to put.
  struct SourceBatch {
    const Rows& deletes;
    const Rows& inserts;
    const Rows& upserts;
    bool deletes_filtered = true;  // The target may have an older version that passed the filter.
    bool is_first_copy = false;    // See WriteBatch::is_first_copy.

    std::size_t size() const { return deletes.size() + inserts.size() + upserts.size(); }
  };

  // Makes one write, and commits it.
  void commit(const auto& write, Stop stop);
  void truncate(Stop stop);
  void begin_emptying();
  void send(const SourceBatch& source, Stop stop);
  void isolate(const SourceBatch& source, Stop stop);
  void isolate_part(const SourceBatch& source, std::size_t first, std::size_t count, Stop stop);
  void write(const SourceBatch& source, Stop stop);
  // Returns false if the rows must be looked up after all.
  bool patch(const Rows& rows, Stop stop);
  Rows without_foreign_keys(Rows keys, Stop stop);
  void claim(const WriteBatch& batch, Stop stop);
  Reader& reader(Stop stop);
  void tell_watchers(const WriteBatch& batch, Stop stop);
  void refuse(Row key, const Problem& reason, Stop stop);
  void save_refusals(const SourceBatch& source);

  OpenTable& table_;
  const std::span<const std::size_t> key_;
  const WriteMethod method_;
  const BatchLimit limit_;
  const std::unique_ptr<TableSession> session_;
  const std::unique_ptr<TableWriter> writer_;
  std::unique_ptr<Reader> reader_;  // Opened only for a table that has foreign rows.
  const CommitTimes* times_ = nullptr;
  const Rows no_keys_;
  const Rows no_rows_;
  std::vector<QuarantinedRow> refused_;  // Not yet saved.
};

// The problem that names a refused row. `reason` says what is wrong with it.
Problem row_refused(const OpenTable& table, Row key, const Problem& reason);

// The reason to refuse a key that several source rows have.
Problem duplicate_key();

}  // namespace rowtide
