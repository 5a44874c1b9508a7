#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/stop.h"
#include "connectors/singlestore/source/place.h"

namespace rowtide::singlestore {

// A partition's share of a transaction, or the next part of a large one.
struct Piece {
  Transaction transaction;
  std::shared_ptr<const Layout> layout;
  std::string changes;  // For each, packed: the operation, the offset and the row.
  std::optional<std::string> commit_offset;  // Only the last part has it,
  std::int64_t rows_gained = 0;              // and the whole's inserts less its deletes.
};

// Moves a table's place past one of its pieces.
void advance(Place& place, const Piece& piece);

// A table's reader has moved with no change to deliver.
struct Arrival {
  Place place;
  std::string loss;           // If changes were missed on the way: why.
  std::uint64_t round = 0;    // It has all that was committed before this one began.
  bool is_truncated = false;  // The loss is that of rows which the source itself removed.
};

struct Parcel {
  std::size_t table = 0;
  std::variant<Piece, Arrival> content;
};

// Carries parcels from the readers of tables to the stream, holding a bounded size of them.
class Parcels {
 public:
  // Waits for room.
  void put(Parcel parcel, Stop stop);
  void fail(std::exception_ptr failure);

  // Waits up to `wait` for the first. Throws a reader's failure.
  std::vector<Parcel> take(std::chrono::milliseconds wait, Stop stop);

 private:
  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::condition_variable_any emptied_;
  std::vector<Parcel> parcels_;
  std::size_t bytes_ = 0;
  std::exception_ptr failure_;
};

}  // namespace rowtide::singlestore
