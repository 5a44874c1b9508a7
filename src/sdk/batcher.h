#pragma once

#include <cstddef>
#include <utility>

#include "model/rows.h"

namespace rowtide {

// Gathers copies of single rows into batches for a sink, which it borrows.
class Batcher {
 public:
  Batcher(std::size_t width, BatchLimit limit, const RowSink& sink)
      : rows_(width), limit_(limit), sink_(sink) {}

  void add(Row row) {
    rows_.append_copy(row);
    if (limit_.reached_by(rows_)) flush();
  }

  void flush() {
    if (!rows_.empty()) sink_(std::exchange(rows_, Rows(rows_.width())));
  }

 private:
  Rows rows_;
  BatchLimit limit_;
  const RowSink& sink_;
};

}  // namespace rowtide
