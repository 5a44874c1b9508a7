#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "model/change.h"
#include "model/rows.h"
#include "model/schema.h"
#include "sdk/catalog.h"
#include "sdk/database_identity.h"
#include "sdk/log_hold.h"

namespace rowtide {

// Which columns of a table to read.
struct Selection {
  TableName table;
  std::vector<Column> columns;   // Rows come back in this order.
  std::vector<std::size_t> key;  // Indexes into `columns`.
  bool needs_key = true;         // Without one, it has failed a check already.
  // For inferred columns: the names of the table's others. A read that meets a field with none of
  // these names throws NewColumns. Absent, it passes over such a field.
  std::optional<std::vector<std::string>> unselected;
  // The table's Revision::identity. A read fails rather than give another table's rows.
  std::string identity;
  // The id of its database, if that has been settled. Tables of two databases can have the same
  // `identity`, and where they can, a read fails rather than give the other's rows.
  std::string database;
  std::vector<std::string> omitted_parts;  // The ids of parts whose rows are not wanted.
};

// What a pipeline needs of its source.
struct SourceNeeds {
  std::vector<Selection> selections;  // One per entity, so a table can appear more than once.
  bool follows_changes = true;        // False for a copy alone, which creates nothing.
  bool owns_log_reader = false;       // An earlier run of this pipeline called attach().
  // Its LogHold::name, for a check of that. Absent, the settings are taken at their word.
  std::optional<std::string> log_hold;
};

// The log no longer continues from the saved position, so changes may be lost.
class Gap : public Error {
 public:
  using Error::Error;
};

// A table's chunks no longer cover it, as after a rewrite. The copy must start over.
class StaleChunks : public Error {
 public:
  using Error::Error;
};

// Tells the user what a call is waiting for.
using WaitReporter = std::function<void(const Problem&)>;

// Receives committed changes in commit order. `table` indexes the list that the stream was opened
// with. Arguments are borrowed for the call.
class ChangeSink {
 public:
  virtual ~ChangeSink() = default;

  // May come again before the first change, with more about the same transaction.
  virtual void begin(const Transaction& transaction) = 0;
  // Holds for the table's changes and truncations from here on, where tables have parts.
  virtual void provenance(std::size_t /*table*/, const Provenance& /*provenance*/) {}
  // The same layout is the same object, so that the sink can compare pointers.
  virtual void change(std::size_t table, const std::shared_ptr<const Layout>& layout,
                      const Change& change) = 0;
  virtual void truncate(std::size_t table) = 0;
  // The rows of one part are gone: that of the provenance, if there is one.
  virtual void truncate_part(std::size_t table, std::string_view what) { invalidate(table, what); }
  // Rows changed in a way that the log does not spell out.
  virtual void invalidate(std::size_t table, std::string_view reason) = 0;
  // The log had changes that may have been the table's, of a part that is gone beyond asking.
  virtual void doubt(std::size_t /*table*/, const TableName& /*part*/) {}
  // A token given to Source::emit_watermark().
  virtual void watermark(std::string_view token) = 0;
  virtual void commit() = 0;
};

// A connection to the log. One thread at a time. After it throws, open another.
class ChangeStream {
 public:
  virtual ~ChangeStream() = default;

  // Delivers what has arrived, waiting up to `wait` for the first of it, and keeps the connection
  // alive. Returns after about 256 kB at most, in mid-transaction if need be.
  // Returns false if it has drained the log for now.
  virtual bool read(ChangeSink& sink, std::chrono::milliseconds wait, Stop stop) = 0;

  // A stream opened here resends no transaction that was delivered whole, and omits no other.
  virtual Position position() const = 0;
  // Where partitions interleave, a large transaction is delivered as several. Returns whether
  // position() lies before some of those, which would then come again.
  virtual bool is_ahead_of_position() const { return false; }

  // Lets the source discard its log up to a position() that is now durable.
  virtual void confirm(const Position& position, Stop stop) = 0;
};

// What a shared snapshot sees. Empty where the source cannot tell.
struct Moment {
  std::string visible;  // For Source::visible_at().
  // What events say about where its rows came from.
  Transaction transaction;
  std::string place;
};

// Reads tables in chunks. Safe to call from several threads.
class Snapshot {
 public:
  virtual ~Snapshot() = default;

  // Opaque chunks, at least one, that stay valid across restarts. They cover the table however it
  // grows; only a row that changes meanwhile can be missed or read twice.
  virtual std::vector<std::string> split(const TableName& table, Stop stop) = 0;

  // The same for some of its parts, by their ids. A part that is empty or gone needs no chunk.
  virtual std::vector<std::string> split_parts(const TableName& table,
                                               std::span<const std::string> /*parts*/, Stop stop) {
    return split(table, stop);
  }

  // Throws StaleChunks.
  virtual void read(const Selection& selection, const std::string& chunk, BatchLimit limit,
                    const RowSink& sink, Stop stop) = 0;

  // Up to `most` keys that several rows share. For keys that the source does not enforce.
  virtual Rows duplicate_keys(const Selection& selection, std::size_t most, Stop stop) = 0;

  virtual Moment moment() const { return {}; }
};

enum class Consistency : std::uint8_t {
  per_chunk,  // Each read sees the latest commits and holds nothing afterwards.
  shared,     // All reads see the moment when the snapshot was opened.
};

// What a pipeline's targets ask of its stream.
struct StreamUse {
  bool feeds_events = false;  // Some target takes each change, and not just the rows' last state.
  bool flags_marked_writes = false;  // See Transaction::is_marked.
};

// A system that tables are copied from. Safe to call from several threads. Failures are thrown as
// Error, and the next call connects again.
class Source {
 public:
  virtual ~Source() = default;

  // Called first of all, if at all.
  virtual void use_for(const StreamUse& /*use*/) {}

  // Whether the server can be reached and used at all. Reports failures; does not throw them.
  virtual std::vector<Check> check_connection(Stop stop) = 0;
  // Of the database that the endpoint reaches now. Changes nothing, and needs no further grant.
  virtual DatabaseIdentity identify(Stop /*stop*/) { return {}; }
  // Everything else that the calls below need. Changes nothing.
  virtual std::vector<Check> check(const SourceNeeds& needs, Stop stop) = 0;
  // The statements that attach() would run, for the user to read. Changes nothing.
  virtual std::vector<std::string> plan(const SourceNeeds& needs, Stop stop) = 0;

  // The schema of a table that is named without one.
  virtual std::string default_schema() const = 0;
  // Users' tables that can be copied. A partitioned table counts once, without its partitions.
  virtual std::vector<TableName> list_tables(Stop stop) = 0;
  // The same with their sizes, in any order.
  virtual std::vector<ListedTable> browse(Stop stop) {
    std::vector<ListedTable> tables;
    for (TableName& name : list_tables(stop)) tables.push_back({std::move(name)});
    return tables;
  }
  // Leaves out the tables that do not exist. Cheap enough to poll for a thousand tables.
  virtual std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) = 0;
  // Those of `tables` that exist, with all that they are parts of and all of their own parts, once
  // each. Cheap enough to ask before each batch.
  virtual std::vector<TableOutline> outline(std::span<const TableName> tables,
                                            TableOutline::Detail /*detail*/, Stop stop) {
    std::vector<TableOutline> outlines;
    for (const TableSchema& table : describe(tables, stop)) outlines.push_back(outline_of(table));
    return outlines;
  }

  // Makes the log carry these tables and, where Rowtide decides that, no others.
  // Safe to repeat. A table that is missing, or that could not be logged without harm to the
  // application (it has no usable replica identity), is left out; check() says why. So is one that
  // another session has locked, and it then returns false.
  virtual bool publish(std::span<const TableName> tables, Stop stop) = 0;
  // Makes the source keep its log for this pipeline from now on, in place of the `earlier` hold.
  // Comes after the first publish(). Never replaces another reader's. The result has a position.
  virtual LogHold attach(const LogHold& earlier, const WaitReporter& waiting, Stop stop) = 0;
  // Throws if the settings name another reader's hold, which reading would move. Returns the
  // LogHold::name of the one that they name, if that exists.
  virtual std::optional<std::string> claim(const LogHold& /*hold*/, Stop /*stop*/) {
    return std::nullopt;
  }
  // Ends the session of another reader of this pipeline's log, where there can be only one.
  virtual void evict_reader(Stop /*stop*/) {}
  // The bytes of log that the source keeps because of that hold, if it can tell.
  virtual std::optional<std::uint64_t> held_log(Stop /*stop*/) { return std::nullopt; }
  // Whether attach() goes on from where another reader stopped, and not from now. Entities with
  // `start: now` then get all that the log has from there.
  virtual bool takes_over() const { return false; }
  // Whether an update's new row lacks only values that the update did not change.
  virtual bool logs_all_changed_values() const { return false; }
  // Removes what publish() and attach() made, and nothing else. Safe to repeat.
  virtual Released release(const LogHold& /*hold*/, Stop /*stop*/) { return {}; }

  // The fields of the offset that Debezium would store at a position, each a value in JSON.
  virtual std::map<std::string, std::string> offset_at(const Position& /*position*/) const {
    return {};
  }

  // Has streams go on taking the parts of this earlier description for the table's, whatever has
  // become of them and of its name since.
  virtual void recall(const TableSchema& /*table*/) {}
  // Throws Gap.
  virtual std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables,
                                                    const Position& from, Stop stop) = 0;
  // Has the stream deliver a token after all the changes of `table` that were committed before it.
  virtual void emit_watermark(const TableName& table, const std::string& token, Stop stop) = 0;

  // Returns once every transaction that had begun to write has ended and is visible.
  virtual void wait_for_open_transactions(const WaitReporter& waiting, Stop stop) = 0;
  // It must not outlive the source.
  virtual std::unique_ptr<Snapshot> open_snapshot(Consistency consistency, Stop stop) = 0;

  // Reads the current rows that have these keys, in any order, once `transactions` are visible.
  // `keys` are distinct, and hold no NULL. Several rows can share a key that is not enforced.
  virtual void lookup(const Selection& selection, const Rows& keys,
                      std::span<const std::uint64_t> transactions, BatchLimit limit,
                      const RowSink& sink, Stop stop) = 0;

  // These three serve only tables that hold documents, for targets that do not take them whole.

  // The key's column, and one for each field. They are `known`, or else those of a sample; then
  // those that reads have met since, and those of `wanted` that some document has. Asks the server
  // only for a sample, or for a wanted name that is not among the others.
  virtual std::vector<Column> infer_columns(const TableSchema& table,
                                            std::span<const Column> /*known*/,
                                            std::span<const std::string> /*wanted*/,
                                            Stop /*stop*/) {
    return table.columns;
  }
  // Turns logged rows into rows of inferred columns, which may borrow from them. A document that
  // the log left out gives cells that are `unchanged`. Throws NewColumns.
  virtual Rows split_documents(const Selection& /*selection*/, const Rows& logged) {
    return logged.slice(0, logged.size());
  }

  // Returns a logged document without the fields that `fields` name, and sets one of `values` for
  // each that it had: the cell of that inferred column, or a stray if the column is not one.
  // Returns nothing if it has one of them in another letter case, which may be as secret.
  virtual std::optional<std::string> cut_fields(
      std::string_view /*document*/, std::span<const Column> /*fields*/,
      std::span<std::optional<std::string>> /*values*/) const {
    return std::nullopt;
  }

  // For two-way sync of whole documents: makes the update that had this Change::place again, on
  // another version of its document.
  virtual std::string redo_update(std::string_view document, std::string_view /*place*/) const {
    return std::string(document);
  }

  // The rest serves only targets that take events.

  // Tells the transactions that a snapshot saw, among those committed at about its time.
  virtual std::function<bool(const Transaction&)> visible_at(const std::string& /*moment*/) const {
    return [](const Transaction&) { return false; };
  }
  // The type that the log meant by a LayoutColumn::type_tag, which no column may have any longer.
  virtual std::optional<Type> logged_type(const std::string& /*type_tag*/, Stop /*stop*/) {
    return std::nullopt;
  }
  // Runs and commits a statement of the user's.
  virtual void execute(const std::string& /*statement*/, Stop /*stop*/) {
    throw Error({.code = "source.cannot_execute",
                 .summary = "This source runs no statements.",
                 .fix = "Remove `heartbeat.query`."});
  }
};

}  // namespace rowtide
