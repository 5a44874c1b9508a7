#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/change.h"
#include "sdk/concealment.h"
#include "sdk/target.h"

// A target that keeps no tables, but takes every change as it was logged.

namespace rowtide {

// One change, in mapped columns. A cell that the log left out is `unchanged`.
struct Event {
  enum class Action : std::uint8_t { read, create, update, remove, truncate };

  Action action = Action::read;
  Row before;  // Empty where the log has no old row.
  Row after;   // Empty for remove and truncate.
  const Transaction& transaction;
  std::string_view place;  // See Change::place.
  // For read: where it stands in the copy of its table.
  bool is_first = false;
  bool is_last = false;
};

// Sends the events of one table, in order. One thread at a time.
//
// After a crash the lane sends again everything past its checkpoint.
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
  // Returns once all that was queued is durable.
  virtual void flush(Stop stop) = 0;
};

class EventTarget : public Target {
 public:
  struct Origin {
    std::string pipeline;
    std::string system;  // The source's Connector::name.
    std::string database;
  };

  enum class CopyStage : std::uint8_t {
    expected,   // Told before any entity of a starting pipeline begins.
    withdrawn,  // It is no longer expected.
    started,
    completed,
    aborted,  // It is still expected.
  };

  struct Heartbeat {
    std::chrono::milliseconds interval{};  // Zero: there are none.
    std::string query;                     // To run on the source with each.
  };

  // Picks, among the names of a source table's columns, those that are masked or left out.
  using HiddenColumns = std::function<std::vector<std::string>(
      const TableName& table, const std::vector<std::string>& columns)>;

  EventTarget* events() final { return this; }

  // Called first of all.
  virtual void use_origin(const Origin& origin) = 0;

  // Null unless its own settings hide columns by their names. See MappedColumn::aliases.
  virtual HiddenColumns hidden_columns() const { return nullptr; }

  // The mapping's key may be empty.
  virtual std::unique_ptr<EventWriter> open_event_writer(const TableMapping& mapping,
                                                         Stop stop) = 0;
  // Never waits. `owner` is the entity's TableMapping::owner.
  virtual void note_copy(const std::string& owner, const TableName& table, CopyStage stage) = 0;
  // Whether a table whose rows changed without being logged is sent again, or only reported.
  virtual bool resends_unlogged_changes() const = 0;

  // Empty if the target's own settings hide no column. Its writers must not mask a cell again that
  // is_masked().
  virtual Concealer concealer() const { return {}; }

  virtual Heartbeat heartbeat() const = 0;
  virtual void send_heartbeat(Stop stop) = 0;

  // Events carry their own schema, and nothing is overwritten.
  std::string render(const TableMapping& /*mapping*/, const Alteration& /*step*/) const final {
    return {};
  }
  void alter(const TableMapping& /*mapping*/, const Alteration& /*step*/, Stop /*stop*/) final {}
  void fence(const TableMapping& /*mapping*/, Stop /*stop*/) final {}

  std::unique_ptr<Writer> open_writer(const TableMapping& mapping, Stop /*stop*/) final {
    throw keeps_no_table(mapping);
  }
  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop /*stop*/) final {
    throw keeps_no_table(mapping);
  }

 private:
  static Error keeps_no_table(const TableMapping& mapping) {
    return Error({.code = "target.takes_events",
                  .summary = mapping.table.name + " holds events, so it has no rows to compare.",
                  .fix = "Run `rowtide resync` to send every row again."});
  }
};

}  // namespace rowtide
