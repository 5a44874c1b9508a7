#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "model/change.h"
#include "model/schema.h"
#include "sdk/table_reader.h"

namespace rowtide {

// What a pipeline needs of its source.
struct SourceNeeds {
  std::vector<Selection> selections;  // One per entity, so a table can appear more than once.
  bool follows_changes = true;        // False for a copy alone, which creates nothing.
  bool owns_log_reader = false;       // An earlier run of this pipeline called attach().
  // The LogHold::name in the pipeline's state, to check that the hold is still its own. If absent,
  // the hold that the settings name is assumed to be.
  std::optional<std::string> log_hold;
};

// The log no longer continues from the saved position, so changes may be lost.
class Gap : public Error {
 public:
  using Error::Error;
};

// The log cannot continue from the saved position, and the source's settings say to stop and not to
// copy again. Capture gives up without retrying. It is not a Gap.
class StaleOffset : public Error {
 public:
  using Error::Error;
};

// Receives committed changes in commit order. `table` indexes the list that the stream was opened
// with. Arguments are borrowed for the call.
class ChangeSink {
 public:
  virtual ~ChangeSink() = default;

  // May be called again before the first change, with more details of the same transaction.
  virtual void begin(const Transaction& transaction) = 0;
  // Says which part of the table the following changes and truncations are from. Only sources whose
  // tables have parts call it.
  virtual void provenance(std::size_t /*table*/, const Provenance& /*provenance*/) {}
  // Equal layouts are the same object, so that the sink can compare pointers.
  virtual void change(std::size_t table, const std::shared_ptr<const Layout>& layout,
                      const Change& change) = 0;
  virtual void truncate(std::size_t table) = 0;
  // The rows of one part are gone: the part in the last provenance(), if there was one. `what`
  // describes the event for people.
  virtual void truncate_part(std::size_t table, std::string_view what) { invalidate(table, what); }
  // Rows changed in a way that the log does not spell out.
  virtual void invalidate(std::size_t table, std::string_view reason) = 0;
  // The log had changes of `part`, which may have belonged to the table. The part has been dropped,
  // so the source cannot find out.
  virtual void doubt(std::size_t /*table*/, const TableName& /*part*/) {}
  // Delivers a token that was given to ChangeLog::emit_watermark().
  virtual void watermark(std::string_view token) = 0;
  virtual void commit() = 0;

  // Whether the stream should return from read() after the transaction in hand.
  virtual bool has_enough() const { return false; }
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
  // Where partitions interleave, a large transaction is delivered in several parts. Returns whether
  // position() lies before parts that were delivered, which a new stream would send again.
  virtual bool is_ahead_of_position() const { return false; }

  // Where each change is delivered and committed by itself: whether more may come that the source
  // committed together with the last.
  virtual bool is_within_transaction() const { return false; }

  // Where read() also returns false while it waits for the server: whether it has yet to deliver
  // changes from before it was opened.
  virtual bool is_catching_up() const { return false; }

  // Whether it delivers nothing more, and a new stream must go on from position().
  virtual bool has_ended() const { return false; }

  // Lets the source discard its log up to a position() that is now durable.
  virtual void confirm(const Position& position, Stop stop) = 0;
};

// A pipeline's record of its hold, which is whatever makes the source keep the log for it, such as
// a replication slot. The settings are not enough, since they may be edited or name another
// reader's.
struct LogHold {
  // As ChangeLog::attach() gave it. Empty while the pipeline holds nothing, and absent in a state
  // from before names were kept.
  std::optional<std::string> name = "";
  // The position at the end of the journal. The pipeline has confirmed nothing later, so a hold
  // that is past it has had another reader.
  std::optional<Position> reached;
};

// The outcome of removing a pipeline, with one line for each object on the source.
struct Released {
  std::vector<std::string> removed;
  std::vector<std::string> left;  // Each says why, and gives the statement that removes it.
};

// A hold that the source has, for this pipeline or for any other reader.
struct HoldOnSource {
  std::string name;               // As the LogHold::name of a pipeline that made it.
  std::string title;              // For people, as "replication slot rowtide_shop".
  bool is_named = false;          // It is the one that this pipeline's settings name.
  bool is_in_use = false;         // A reader is connected to it.
  bool has_default_name = false;  // It is named as Rowtide names its own.
  std::uint64_t bytes = 0;        // Of the log that the source keeps for it.
};

// A named hold on the log that only one reader may use, such as a replication slot.
class ReplicationSlot {
 public:
  virtual ~ReplicationSlot() = default;

  // Throws if the settings name another reader's hold, because reading would move it. Otherwise
  // returns the LogHold::name of the hold that they name, if it exists.
  virtual std::optional<std::string> claim(const LogHold& hold, Stop stop) = 0;
  // Every hold on this database's log that Rowtide could read. Changes nothing.
  virtual std::vector<HoldOnSource> survey(Stop stop) = 0;
  // Ends the session of another process that is reading this pipeline's log.
  virtual void evict_reader(Stop stop) = 0;
  // Removes what ChangeLog::publish() and attach() made, and nothing else. Safe to repeat.
  virtual Released release(const LogHold& hold, Stop stop) = 0;
  // What release() would remove, as lines of Released::left. Needs no server.
  virtual std::vector<std::string> leftovers(const LogHold& hold) const = 0;
};

// How a source's log stands at one moment.
struct LogStatus {
  std::optional<std::uint64_t> held_bytes;  // That the source keeps for this pipeline, if it tells.
  std::optional<CommitTime> clock;          // Absent if the log has no commit times of its own.
  // Whether a stream at that position has delivered all that the log had then. Empty if that shows
  // only in a stream's having drained the log.
  std::function<bool(const Position&)> is_reached_at;
};

// A source's log of committed changes.
class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  // The statements that publish() and attach() would run, for the user to read. Changes nothing.
  virtual std::vector<std::string> plan(const SourceNeeds& /*needs*/, Stop /*stop*/) { return {}; }
  // Makes the log carry these tables and, where Rowtide decides that, no others. Safe to repeat.
  //
  // It leaves out a table that is missing, or that could not be logged without harm to the
  // application (it has no usable replica identity); Source::check() says why. It also leaves out a
  // table that another session has locked, and then returns false so that the caller tries again.
  //
  // Of those of `tables` that are `reloaded`, it has the log carry at least the inserts and
  // truncations.
  virtual bool publish(std::span<const TableName> tables, const std::set<TableName>& reloaded,
                       Stop stop) = 0;
  // Makes the source keep its log for this pipeline from now on, in place of the `earlier` hold.
  // Call it after the first publish(). It never replaces another reader's hold. The result's
  // `reached` is the position to stream from.
  virtual LogHold attach(const LogHold& earlier, const WaitReporter& waiting, Stop stop) = 0;
  // Null if attach() makes nothing on the server.
  virtual ReplicationSlot* slot() { return nullptr; }
  // Always asks the server, so it also shows whether that answers. Called about once a second.
  virtual LogStatus status(Stop stop) = 0;

  // Gives an earlier description of a table. Streams then attribute changes of its parts to that
  // table, even if they have since been detached or dropped, or the table renamed.
  virtual void recall(const TableSchema& /*table*/) {}
  // Throws Gap and StaleOffset.
  virtual std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables,
                                                    const Position& from, Stop stop) = 0;
  // Has the stream deliver `token` as a watermark, after all the changes of `table` that were
  // committed before this call.
  virtual void emit_watermark(const TableName& table, const std::string& token, Stop stop) = 0;
};

}  // namespace rowtide
