#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "model/rows.h"
#include "sdk/catalog.h"
#include "sdk/database_identity.h"
#include "sdk/table_mapping.h"
#include "sdk/write_clock.h"

namespace rowtide {

class EventTarget;

enum class WriteMethod : std::uint8_t { automatic, standard, bulk };

// Keys to delete and whole rows to put. No key appears twice, and no cell is `unchanged`.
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

// Writes to one target table. One thread at a time. It holds no connection between calls, so a
// thousand writers can share a few.
//
// After a crash the lane resends everything past its checkpoint, so writing a batch twice must
// leave the same rows as writing it once. During a copy several writers run at once, and two may
// get the same key; either row may win.
class Writer {
 public:
  virtual ~Writer() = default;

  // Returns once `batch` is durable, deletes first. Borrows it only until then.
  //
  // An Error with Retry::without_row means that some row is at fault: the writer stays usable,
  // other rows may or may not be written, and the lane splits the batch to find it, unless the
  // Error is UnfitRows. After any other Error the outcome is unknown: the lane calls
  // Target::fence() and replays.
  virtual void write(const WriteBatch& batch, WriteMethod method, Stop stop) = 0;

  // Durably sets the cells that are not `unchanged`, in those of the rows that exist. Returns
  // whether that was all of them. If not, the lane looks the rows up and puts them whole.
  virtual bool patch(const Rows& /*rows*/, Stop /*stop*/) { return false; }

  // Durably deletes the rows at these addresses (see Reader).
  virtual void erase(const Rows& addresses, Stop stop) = 0;

  // Durably deletes all of the entity's rows.
  virtual void empty(Stop stop) = 0;

  // What the user should know about the writes since the last call, though they succeeded.
  virtual std::vector<Problem> take_warnings() { return {}; }
};

// Reads one target table back. One thread at a time.
//
// Its rows are in stored form: an address, then a cell for each mapped column. Both are bytes that
// only the connector understands, equal exactly when the stored keys or values are.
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

// A table that exists on a target.
struct TargetTable {
  struct Column {
    std::string name;
    TargetType type;
    bool nullable = true;
    bool has_default = false;  // A row can be written without it.
    bool computed = false;     // It cannot be written.
    bool renamable = true;     // If not, a new column replaces it and a resync fills that.
  };

  // Differs once the table has been dropped and made again, and on another server.
  std::string identity;
  // Absent where the table takes any column.
  std::optional<std::vector<Column>> columns;
  // The TableMapping::signature that create() made it with. Empty if someone else made it.
  std::string signature;
  // A copy of a server has tables with the same identities. This tells the two apart while both
  // run, and is empty where nothing does.
  std::string server;
  std::vector<TableName> children;  // Tables that inherit from it, whose rows it shows as its own.
};

// What a target has to say about a mapping before anything is written.
struct TargetPlan {
  struct Note {
    std::string name;  // "document_key"
    std::string text;
  };

  std::vector<Check> checks;
  std::vector<std::string> ddl;     // What create() would run.
  std::vector<std::string> grants;  // Statements that give all the rights that the entity needs.
  std::vector<Note> notes;
  // Differs when the same source row would be stored under another key or in another form.
  std::string fingerprint;
  // Why no Alteration can make the table fit, where the target could discard() it instead. `ddl`
  // then drops it and makes it again. The engine reports this as a failure unless it allows that.
  std::optional<Problem> needs_recreate;
};

// One step by which a target table follows its source.
struct Alteration {
  enum class Action : std::uint8_t {
    add,
    rename,
    retype,
    allow_null,
    drop,
    // Moves the primary key to the mapping's key, if it is on `old_key`. It fails with
    // Retry::without_row if it would work once the table is empty.
    rekey,
  };

  Action action = Action::add;
  std::string column;
  std::string new_name;  // For rename.
  // For add and retype. For allow_null, the present type of a column that is no longer mapped.
  TargetType type;
  std::string old_type;  // For retype, where the table lists its columns.
  // For add, where Target::can_fill(): the mapped value of old rows, in place of NULL.
  std::optional<std::string> fill;
  // For a retype that keeps the type's name: what its composite types were made of until now.
  std::vector<UserType> old_composites;
  std::vector<std::string> old_key;
};

// A system that tables are copied to. Safe to call from several threads. Failures are thrown as
// Error, and the next call connects again. Writers and readers must not outlive it.
class Target {
 public:
  virtual ~Target() = default;

  // Null for a target that keeps tables.
  virtual EventTarget* events() { return nullptr; }

  // Called before anything is written or altered. The clock outlives the target.
  virtual void use_clock(WriteClock& /*clock*/) {}

  // Called first of all, if at all, and only where Connector::marks_writes. Its writes then carry a
  // mark, by which a source that reads this system's log can tell them from others.
  virtual void mark_writes(const std::string& /*pipeline*/) {}

  // Whether it takes that system's documents whole. If not, it gets a column for each field.
  virtual bool takes_documents_of(std::string_view /*system*/) const { return false; }

  // Whether the server can be reached and used at all. Reports failures; does not throw them.
  virtual std::vector<Check> check_connection(Stop stop) = 0;
  // Of the database that the endpoint reaches now. Changes nothing, and needs no further grant.
  virtual DatabaseIdentity identify(Stop /*stop*/) { return {}; }

  // Where `source` goes, given the entity's `to`, whose parts are empty where the user gave none.
  virtual TableName place(const TableName& source, const TableName& to) const = 0;
  // The name that a new column gets when it is asked for as `name`.
  virtual std::string place_column(const std::string& name) const { return name; }
  // The tables that an entity could go to, in any order.
  virtual std::vector<ListedTable> browse(Stop /*stop*/) { return {}; }
  virtual std::optional<TargetTable> describe(const TableName& table, Stop stop) = 0;

  // A valid type for any source type, as exact as the target allows.
  virtual TargetType propose_type(const Type& source, Stop stop) = 0;
  // The type that a user named for values of `source`. Throws Error if it is not one.
  virtual TargetType resolve_type(const std::string& name, const Type& source, Stop stop) = 0;

  // Checks names, keys and grants. Changes nothing.
  virtual TargetPlan plan(const TableMapping& mapping, Stop stop) = 0;
  // Makes whatever the table needs and lacks: schema, types, itself. Safe to repeat, and to run
  // for several tables at once. Never changes the columns of a table that exists.
  virtual void create(const TableMapping& mapping, Stop stop) = 0;
  // A hint that create() has just made the table, and that a long first copy follows. The target
  // may do without the key's index until the next create(), which then keeps one row of each key.
  virtual void defer_key(const TableMapping& /*mapping*/, Stop /*stop*/) {}
  // Drops a table whose plan has a `misfit`, so that create() makes it again. Safe to repeat.
  virtual void discard(const TableMapping& /*mapping*/, Stop /*stop*/) {}

  // The statement that alter() would run, for the user to read or run. Empty if it needs none.
  virtual std::string render(const TableMapping& mapping, const Alteration& alteration) const = 0;
  // Whether it can take this mapped value as the Alteration::fill of that column.
  virtual bool can_fill(const MappedColumn& /*column*/, std::string_view /*value*/) const {
    return false;
  }
  // Does nothing if the step has been taken, and needs no grant then.
  virtual void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) = 0;

  // Returns once no write for this entity that was sent earlier, by any process, can still land.
  virtual void fence(const TableMapping& mapping, Stop stop) = 0;
  // How long live changes gather after a write, where commits are costly. A backlog never waits.
  virtual std::chrono::milliseconds least_interval() const { return {}; }
  // Whether WriteMethod::bulk differs from standard.
  virtual bool has_bulk_writes() const { return false; }
  virtual std::unique_ptr<Writer> open_writer(const TableMapping& mapping, Stop stop) = 0;
  // One that leaves no mark, even after mark_writes().
  virtual std::unique_ptr<Writer> open_unmarked_writer(const TableMapping& mapping, Stop stop) {
    return open_writer(mapping, stop);
  }
  virtual std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) = 0;

  // Removes what writers made for their own use, such as a staging table, and names each thing.
  // `owner` is the entity's TableMapping::owner. Never touches its table. Safe to repeat.
  virtual std::vector<std::string> release(const std::string& /*owner*/, Stop /*stop*/) {
    return {};
  }
};

}  // namespace rowtide
