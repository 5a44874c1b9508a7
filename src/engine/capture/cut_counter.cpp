#include "engine/capture/cut_counter.h"

#include <algorithm>
#include <utility>

namespace rowtide {

Cut CutCounter::open(std::span<const std::size_t> tables, std::size_t bytes) {
  if (tables.empty()) return next_;
  const auto is_new = [this](std::size_t table) { return !is_in_slice_[table]; };
  const auto count_new = [&] {
    return static_cast<std::size_t>(std::ranges::count_if(tables, is_new));
  };
  if (!std::exchange(is_open_, true)) {
    bytes_in_cut_ = 0;
    if (bytes_in_span_ + bytes > cuts::bytes_per_span) {
      bytes_in_span_ = 0;
      begin_slice(cuts::end_of(next_, cuts::span));
    } else if (tables_in_slice_ + count_new() > cuts::tables_per_slice) {
      begin_slice(cuts::end_of(next_, cuts::slice));
    }
  }
  tables_in_slice_ += count_new();
  for (const std::size_t table : tables) is_in_slice_[table] = true;
  bytes_in_cut_ += bytes;
  bytes_in_span_ += bytes;
  return next_;
}

void CutCounter::close() {
  if (std::exchange(is_open_, false)) ++next_;
}

void CutCounter::begin_slice(Cut first) {
  next_ = first;
  tables_in_slice_ = 0;
  is_in_slice_.assign(is_in_slice_.size(), false);
}

}  // namespace rowtide
