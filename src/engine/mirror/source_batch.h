#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "model/rows.h"

namespace rowtide {

// Source keys to delete and source rows to put. It borrows them.
struct SourceBatch {
  const Rows& deletes;
  const Rows& inserts;
  const Rows& upserts;
  bool deletes_filtered = true;  // The target may have an older version that passed the filter.
  bool is_first_copy = false;    // See WriteBatch::is_first_copy.

  std::size_t size() const { return deletes.size() + inserts.size() + upserts.size(); }
  // Of the values that it puts.
  std::size_t bytes() const;
  // Of all that it deletes or puts. `key` lists a row's key columns.
  Rows keys(const std::vector<std::size_t>& key) const;
  // For a batch of size 1: the row that it puts, which is empty if it deletes one.
  Row only_put() const;

  // Calls `visit` with `count` of its rows, from `first` on. Deletes come first, and then updates,
  // because inserts may take over unique values that those give up.
  void with_part(std::size_t first, std::size_t count,
                 const std::function<void(const SourceBatch&)>& visit) const;
};

// The part of `rows` within [first, first + count) of a longer list in which it starts at `start`.
Rows overlap(const Rows& rows, std::size_t start, std::size_t first, std::size_t count);

// Stands for a row where its values must not be kept.
std::string digest_of(Row row);

}  // namespace rowtide
