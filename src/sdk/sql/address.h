#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/rows.h"

// In a SQL table, a row's address is its packed key in stored form.

namespace rowtide::sql {

// The stored form of a value that the target would refuse. No row that is read has such a cell.
inline constexpr Cell unstorable = Cell::unchanged();

// The keys at these addresses, leaving out any that no row can have. Borrows from `addresses`.
Rows keys_at(const Rows& addresses, std::size_t key_width);

// For people, in the form that every key is shown in: "order_id=51, line=1".
std::string describe_address(std::string_view address, std::span<const std::string> key_names);

// Puts an address in front of rows.
class Addresser {
 public:
  Addresser(std::span<const std::size_t> key, bool keeps_cells)
      : key_(key), keeps_cells_(keeps_cells) {}

  // Valid until the next call.
  Row operator()(Row row);

 private:
  std::span<const std::size_t> key_;
  bool keeps_cells_;
  std::string address_;
  std::vector<Cell> cells_;
};

}  // namespace rowtide::sql
