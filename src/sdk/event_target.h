#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/stop.h"
#include "model/change.h"
#include "model/rows.h"
#include "sdk/concealment.h"
#include "sdk/session.h"
#include "sdk/table_mapping.h"

namespace rowtide {

// One change, in mapped columns. A cell that the log left out is `unchanged`.
struct Event {
  enum class Action : std::uint8_t { read, create, update, remove, truncate };

  Action action = Action::read;
  Row before;  // Empty where the log has no old row.
  Row after;   // Empty for remove and truncate.
  const Transaction& transaction;
  std::string_view place;  // See Change::place.
  // For read: whether it is the first or the last row of its table's copy.
  bool is_first = false;
  bool is_last = false;
};

// Sends the events of one table in order, as part of a Session. After a crash the lane sends again
// everything past its checkpoint.
class EventWriter {
 public:
  // Which cells of a column are to be replaced with what the source has now.
  struct Refill {
    bool unchanged = false;
    bool null = false;
    bool is_left_out = false;  // No event shows the column, so nothing is gained by reading it.
  };

  virtual ~EventWriter() = default;

  virtual Refill refill(std::size_t column) const = 0;

  // Queues the event, borrowing it only for the call. An Error with Retry::without_row means that
  // the event is at fault and none of it is queued; the writer stays usable.
  virtual void send(const Event& event, Stop stop) = 0;
  // Throws what send() would for an event at fault, and sends nothing.
  virtual void rehearse(const Event& event) = 0;
};

using EventSession = Session<EventWriter>;

// Picks, among the names of a source table's columns, those that are masked or left out.
using HiddenColumns = std::function<std::vector<std::string>(
    const TableName& table, const std::vector<std::string>& columns)>;

// What a target of events is like, given its settings.
struct EventTraits {
  // A table whose rows changed without being logged is sent again, and not only reported.
  bool resends_unlogged_changes = false;
  std::chrono::milliseconds heartbeat_interval{};  // Zero: there are no heartbeats.
  std::string heartbeat_query;                     // Run on the source with each heartbeat.
  // Null unless its own settings hide columns by their names. See MappedColumn::aliases.
  HiddenColumns hidden_columns;
  // Null if its own settings hide no column. Its writers must not mask a cell again that
  // is_masked().
  Concealer concealer;
};

// A target that keeps no tables, but takes every change as it was logged. Each event carries its
// own schema and overwrites nothing, so there is nothing to alter, fence or read back.
class EventTarget {
 public:
  enum class CopyStage : std::uint8_t {
    expected,   // The table will be copied. Told before any entity of the pipeline starts.
    withdrawn,  // The table will not be copied after all.
    started,
    completed,
    aborted,  // The copy was cut short, and will start again.
  };

  virtual ~EventTarget() = default;

  virtual const EventTraits& event_traits() const = 0;

  // Asks the server nothing. The mappings of its writers may have no key.
  virtual std::unique_ptr<EventSession> open_session() = 0;
  // Tells how the copy of a table is going. Never waits. `owner` is the entity's
  // TableMapping::owner.
  virtual void note_copy(const std::string& owner, const TableName& table, CopyStage stage) = 0;
  virtual void send_heartbeat(Stop stop) = 0;
};

}  // namespace rowtide
