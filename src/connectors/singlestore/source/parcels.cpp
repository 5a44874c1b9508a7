#include "connectors/singlestore/source/parcels.h"

#include <algorithm>
#include <utility>

#include "base/problem.h"

namespace rowtide::singlestore {
namespace {

constexpr std::size_t most_waiting_bytes = std::size_t{256} << 10;

}  // namespace

void advance(Place& place, const Piece& piece) {
  const std::uint32_t partition = piece.transaction.partition;
  std::erase(place.midway, partition);
  if (!piece.commit_offset) {
    place.midway.push_back(partition);
    return;
  }
  place.offsets[partition] = *piece.commit_offset;
  const std::int64_t rows = static_cast<std::int64_t>(place.least_rows) + piece.rows_gained;
  place.least_rows = static_cast<std::uint64_t>(std::max<std::int64_t>(rows, 0));
}

void Parcels::put(Parcel parcel, Stop stop) {
  std::unique_lock lock(mutex_);
  if (!emptied_.wait(lock, stop, [this] { return bytes_ < most_waiting_bytes; })) throw Cancelled{};
  const Piece* piece = std::get_if<Piece>(&parcel.content);
  bytes_ += sizeof(Parcel) + (piece == nullptr ? 0 : piece->changes.size());
  parcels_.push_back(std::move(parcel));
  filled_.notify_one();
}

void Parcels::fail(std::exception_ptr failure) {
  const std::lock_guard lock(mutex_);
  if (!failure_) failure_ = std::move(failure);
  filled_.notify_one();
}

std::vector<Parcel> Parcels::take(std::chrono::milliseconds wait, Stop stop) {
  std::unique_lock lock(mutex_);
  filled_.wait_for(lock, stop, wait, [this] { return !parcels_.empty() || failure_; });
  throw_if_stopped(stop);
  if (failure_) std::rethrow_exception(failure_);
  bytes_ = 0;
  emptied_.notify_all();
  return std::exchange(parcels_, {});
}

}  // namespace rowtide::singlestore
