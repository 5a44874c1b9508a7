#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/mutex.h"
#include "connectors/singlestore/source/assembler.h"
#include "connectors/singlestore/source/epochs.h"
#include "connectors/singlestore/source/observe.h"

namespace rowtide::singlestore {

// Reports that a table's place has moved with no change to deliver.
struct Progress {
  Place place;
  std::string loss;           // Why changes were missed on the way. Empty if none were.
  std::uint64_t epoch = 0;    // All that was committed before this epoch began has been read.
  bool is_truncated = false;  // The loss is of rows that the source removed, as in a TRUNCATE.
};

// What the observer of a table passes to the stream.
struct StreamItem {
  std::size_t table = 0;
  std::variant<TransactionPart, Progress> content;
};

// A bounded queue from the threads that observe tables to the thread that reads the stream.
class StreamQueue {
 public:
  // Waits for room.
  void put(StreamItem item, Stop stop);
  void fail(std::exception_ptr failure);

  // Takes all items, waiting up to `wait` for the first. Rethrows what fail() was given.
  std::vector<StreamItem> take(std::chrono::milliseconds wait, Stop stop);

 private:
  Mutex mutex_;
  ConditionVariable filled_;
  ConditionVariable emptied_;
  std::vector<StreamItem> items_ GUARDED_BY(mutex_);
  std::size_t bytes_ GUARDED_BY(mutex_) = 0;
  std::exception_ptr failure_ GUARDED_BY(mutex_);
};

// Reads one table's changes with OBSERVE, and puts them in a queue. One thread at a time. After it
// throws, make another.
class TableObserver {
 public:
  TableObserver(Server& server, StreamQueue& queue, std::size_t index, TableName name, Place place);

  // Reads up to the log's tail. If changes were missed, it reports the loss and goes on from the
  // tail, or throws StaleOffset if the settings say to stop.
  void catch_up(Connection& connection, std::uint64_t epoch, Stop stop);

  const TableName& name() const { return name_; }
  // Whether it has caught up in this epoch, and the table could be read.
  bool has_caught_up(std::uint64_t epoch) const { return epoch == epoch_ && is_steady_; }
  bool has_reached(const Offsets& tail) const;

  // Reads changes as they come, until the epoch is over or the query ends for any other reason.
  // Requires has_caught_up() for that epoch.
  void follow(Connection& connection, const Epochs::Epoch& epoch, Stop stop);

 private:
  void read_to_tail(Connection& connection, Stop stop);
  bool look_for_missing_rows(Connection& connection, Stop stop);
  std::string why_unreachable(const Place& tail) const;
  void skip_to(Place place, std::string loss, Stop stop);
  void deliver(TransactionPart part, Stop stop);

  Server& server_;
  StreamQueue& queue_;
  std::size_t index_;
  TableName name_;
  Place place_;  // As of the last item that was queued.

  std::optional<TableSchema> table_;
  std::uint64_t epoch_ = 0;
  std::uint64_t deletes_ = 0;  // How many the last read_to_tail() saw.
  Offsets counted_at_;         // The offsets at which the table's rows were last counted.
  bool has_resumed_ = false;   // The server has accepted the saved offsets.
  bool is_steady_ = false;  // It has caught up, and no streaming query has ended by itself since.
};

}  // namespace rowtide::singlestore
