#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "model/rows.h"

namespace rowtide::postgres {

// A text[] parameter in binary form, which needs no escaping.
class TextArray {
 public:
  TextArray();

  // What `render` makes of each item.
  template <typename Range, typename Render = std::identity>
  static std::string of(const Range& items, Render render = {}) {
    TextArray array;
    for (const auto& item : items) array.push(Cell(std::invoke(render, item)));
    return std::string(array.bytes());
  }

  void push(Cell cell);
  // Valid until the next push().
  std::string_view bytes();

 private:
  std::string bytes_;
  std::uint32_t count_ = 0;
};

// Calls `use` with the parameters of Dialect::staged_rows(), for about a megabyte of `rows` at a
// time, so that no buffer on either side grows with the batch.
void stage(const Rows& rows, const std::function<void(Row parameters)>& use);

}  // namespace rowtide::postgres
