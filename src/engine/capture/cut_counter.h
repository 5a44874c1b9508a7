#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "state/journal/cut.h"

namespace rowtide {

// Gives each append of one stream its number, and decides where slices and spans end.
class CutCounter {
 public:
  // The first append gets the journal's `horizon`, because that number may still be open.
  CutCounter(Cut horizon, std::size_t tables) : next_(horizon), is_in_slice_(tables) {}

  // The number for an append of about `bytes` to these tables.
  Cut open(std::span<const std::size_t> tables, std::size_t bytes);

  // The last append ended where a source transaction did.
  void close();

  Cut horizon() const { return next_; }
  // The bytes of the appends that share the latest number.
  std::size_t bytes_in_cut() const { return bytes_in_cut_; }

 private:
  void begin_slice(Cut first);

  Cut next_;
  bool is_open_ = true;
  std::size_t bytes_in_cut_ = 0;
  std::size_t bytes_in_span_ = 0;
  std::size_t tables_in_slice_ = 0;
  std::vector<bool> is_in_slice_;
};

}  // namespace rowtide
