#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "engine/lane/open_table.h"
#include "model/change.h"

// How the lane of a table reads entries that capture has redacted, perhaps under other rules.

namespace rowtide {

// The layout, with whatever this open table cannot use marked as left out. A fold then looks up
// each row that it needs such a column of.
Layout usable_layout(Layout layout, const OpenTable& table);

// Puts back the masked fields that capture cut out of one layout's documents.
class CutFields {
 public:
  // The open table must have inferred columns.
  CutFields(const Layout& layout, const OpenTable& table);

  // Puts a logged row's masked fields among the selected `cells` of its document. Returns false if
  // the document had a field that the open table needs and the entry has not kept.
  bool restore(Row logged, std::span<Cell> cells) const;

 private:
  std::vector<std::pair<std::size_t, std::size_t>> copies_;  // From the logged row to a cell.
  // Places in the logged row of fields that are needed and were not kept.
  std::vector<std::size_t> lacking_;
};

}  // namespace rowtide
