#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "model/part.h"
#include "model/rows.h"
#include "sdk/session.h"
#include "sdk/table_mapping.h"
#include "sdk/target_catalog.h"

namespace rowtide {

enum class WriteMethod : std::uint8_t { automatic, standard, bulk };

// Keys to delete and whole rows to put. No key appears twice, and no cell is `unchanged`.
//
// In a table with no key, `deletes` are whole rows, and each takes one equal row if there is one.
// NULL equals NULL. Each of `inserts` adds a row, and there are no `upserts`.
struct WriteBatch {
  Rows deletes;
  // Both kinds of put replace any row with the same key. The split is a hint for speed: the
  // target probably lacks the keys of `inserts` and probably has those of `upserts`.
  Rows inserts;
  Rows upserts;
  // The inserts are from a copy, and the target lacked their keys when it began. An older version
  // can only be from that same copy, and then a change follows that replaces the row whole.
  bool is_first_copy = false;
  // For the opposite pipeline of a two-way sync, which reads it as Transaction::note. A system
  // whose log cannot carry it leaves it out.
  std::string note;

  std::size_t size() const { return deletes.size() + inserts.size() + upserts.size(); }
};

// Names rows at fault before any is written, which spares the lane a search of many commits.
class UnfitRows : public Error {
 public:
  // By the row's place among the batch's inserts and then its upserts.
  using Reasons = std::map<std::size_t, Problem>;

  // There is at least one, and each has Retry::without_row.
  explicit UnfitRows(Reasons reasons)
      : Error(reasons.begin()->second), reasons_(std::move(reasons)) {}

  const Reasons& reasons() const noexcept { return reasons_; }

 private:
  Reasons reasons_;
};

// Writes to one target table, as part of a Session. Arguments are borrowed only for the call.
//
// After a crash the lane resends everything past its checkpoint, so writing a batch twice must
// leave the same rows as writing it once. During a copy several sessions run at once, and two may
// get the same key; either row may win.
class TableWriter {
 public:
  virtual ~TableWriter() = default;

  // Deletes first, and then puts.
  //
  // An Error with Retry::without_row means that some row is at fault: the session stays usable,
  // other rows may or may not be written, and the lane splits the batch to find it, unless the
  // Error is UnfitRows. After any other Error the outcome is unknown: the lane calls
  // TableTarget::fence() and replays.
  virtual void write(const WriteBatch& batch, WriteMethod method, Stop stop) = 0;

  // Sets the cells that are not `unchanged`, in those of the rows that exist. Returns whether that
  // was all of them. If not, the lane commits, looks the rows up and puts them whole.
  virtual bool patch(const Rows& /*rows*/, Stop /*stop*/) { return false; }

  // Deletes the rows at these addresses (see Reader).
  virtual void erase(const Rows& addresses, Stop stop) = 0;

  // Deletes all of the entity's rows, which are those within TableMapping::scope.
  virtual void truncate(Stop stop) = 0;
};

// A write has waited for a lock for as long as it may. The session has dropped its transaction.
class TableLocked : public Error {
 public:
  using Error::Error;
};

// An atomic session has had to roll back, though no table is in trouble. The same writes may be
// made again at once. With Retry::without_row, a row of the write in hand is the cause.
class TransactionLost : public Error {
 public:
  using Error::Error;
};

// open_writer() may be called while another thread uses the session.
class TableSession : public Session<TableWriter> {
 public:
  // Undoes the writes since the last commit, where the target has transactions.
  virtual void rollback(Stop /*stop*/) {}

  // Later transactions throw TableLocked once they have waited about this long for a lock. Zero
  // restores the target's own setting.
  virtual void limit_lock_waits(std::chrono::milliseconds /*limit*/) {}
};

inline constexpr std::string_view checkpoint_table_name = "_rowtide_checkpoints";

// Keeps the checkpoint of a table with no key on the target. Writing such a table's changes twice
// would double them, so only the target can tell whether a commit has landed.
class TargetCheckpoint {
 public:
  virtual ~TargetCheckpoint() = default;

  // After a fence: the last checkpoint that was committed, or an empty string. The table then has
  // exactly the writes that were committed with it or before it.
  virtual std::string recover(Stop stop) = 0;

  // To call just before the session commits.
  virtual void save(std::string_view checkpoint, Stop stop) = 0;
};

struct SessionOptions {
  // Its writes carry the pipeline's mark, by which a source that reads this system's log can tell
  // them from others. Set only where Connector::marks_writes and TargetOptions::marks_writes are.
  bool is_marked = false;
  // Readers see nothing of its writes before the commit, and then all of them. An Error with
  // Retry::without_row undoes only the write that threw it. Where the target has no transactions,
  // this holds only for a truncate and the inserts that follow it, to a table that is reloaded.
  bool is_atomic = false;
};

// Reads one target table back. One thread at a time.
//
// Its rows are in stored form: an address, then a cell for each mapped column. Both are bytes that
// only the connector understands, equal exactly when the stored keys or values are. On a target
// with transactions, the stored form of plain text is that text.
class Reader {
 public:
  enum class Detail : std::uint8_t { addresses, rows };

  virtual ~Reader() = default;

  // What reading these mapped rows back must give, in the same order. May borrow from `rows`.
  // A value that the target would refuse gives a cell that no stored one equals.
  virtual Rows stored_form(const Rows& rows, Stop stop) = 0;
  // One cell for each of these mapped keys, in the same order.
  virtual Rows addresses(const Rows& keys, Stop stop) = 0;
  // For people: (51, 1).
  virtual std::string describe(std::string_view address) const = 0;

  virtual bool is_empty(Stop stop) = 0;
  // All of the entity's rows, in any order. A row that nobody changes meanwhile comes just once.
  virtual void scan(Detail detail, BatchLimit limit, const RowSink& sink, Stop stop) = 0;
  // Keeps later scans to the rows within any of `regions`, where each `column` indexes the
  // mapping's. Returns false, and changes nothing, unless it compares those values just as their
  // type does.
  virtual bool narrow(std::span<const Bounds> /*regions*/) { return false; }
  // Those that exist of the rows at `addresses`, in any order.
  virtual void fetch(const Rows& addresses, Detail detail, BatchLimit limit, const RowSink& sink,
                     Stop stop) = 0;
};

// A target that keeps each table's present rows.
class TableTarget {
 public:
  virtual ~TableTarget() = default;

  virtual SchemaEditor& schema() = 0;

  // Returns once no write for this entity that was sent earlier, by any process, can still land.
  virtual void fence(const TableMapping& mapping, Stop stop) = 0;
  // Asks the server nothing.
  virtual std::unique_ptr<TableSession> open_session(const SessionOptions& options) = 0;
  virtual std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) = 0;

  // For a target with no transactions, which must keep the checkpoint in its own way. If this gives
  // null, the engine keeps it in an ordinary table. `writer` is of the table itself, and outlives
  // the result.
  virtual std::unique_ptr<TargetCheckpoint> open_checkpoint(TableWriter& /*writer*/) {
    return nullptr;
  }

  // Removes what writers made for their own use, such as a staging table, and names each thing.
  // `owner` is the entity's TableMapping::owner. Never touches its table. Safe to repeat.
  virtual std::vector<std::string> release(const std::string& /*owner*/, Stop /*stop*/) {
    return {};
  }
  // What may be left if release() fails: a line for each thing, with the statement that removes it.
  // Needs no server.
  virtual std::vector<std::string> leftovers(const std::string& /*owner*/) const { return {}; }
};

}  // namespace rowtide
