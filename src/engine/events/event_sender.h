#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/lane/open_table.h"
#include "sdk/event_target.h"

namespace rowtide {

// Filters, maps and sends events whose rows follow one mapping's selection. One thread at a time.
//
// A refused event is parked under its key, or else thrown as RowRefused under `on_bad_row: stop`.
class EventSender {
 public:
  enum class Mode : std::uint8_t {
    send,
    // Finds a refusal and sends nothing. Without this, each retry after a refusal would repeat all
    // the events before it.
    rehearse,
  };

  // Borrows the mapping, which is the open table's or one for an earlier saved schema of its table.
  EventSender(OpenTable& table, const Mapping& mapping, Stop stop);

  // Which cells of a selected column must be read from the source before an event is sent.
  EventWriter::Refill refill(std::size_t input) const { return refills_[input]; }

  void send(const Event& event, Mode mode, Stop stop);
  // Sends each of these keys' rows as the source has it now, or its delete.
  void refresh(const Rows& keys, Stop stop);
  // Sends a delete for each of these keys that the source no longer has.
  void delete_missing(const Rows& keys, Stop stop);
  // Returns once the events and the refusals so far are durable.
  void flush(Stop stop);

 private:
  // Nothing if `where` leaves the event out.
  std::optional<Event> filtered(const Event& event);
  Row key_alone(Row row);
  Row mapped(Row row, MappedRows& storage, Mode mode);
  void send_deletes(const Rows& keys, const std::set<std::string>& found, Stop stop);
  void account(Row row, const std::optional<Problem>& refusal, Stop stop);

  OpenTable& table_;
  const Mapping& mapping_;
  const RowMapper mapper_;
  const std::unique_ptr<EventSession> session_;
  const std::unique_ptr<EventWriter> writer_;
  std::vector<EventWriter::Refill> refills_;
  std::vector<bool> is_tested_;  // By `where`.
  std::vector<Cell> key_alone_;

  bool has_parked_;
  std::map<std::string, QuarantinedRow> refused_;  // Not yet saved.
  Rows sent_keys_;                                 // Kept only while some key is parked.
};

// Stands for the transaction of rows that are read, not logged.
Transaction read_now(Transaction transaction = {});

}  // namespace rowtide
