#pragma once

#include <cstddef>
#include <numeric>
#include <string>
#include <vector>

#include "sdk/sql/address.h"
#include "sdk/sql/text.h"
#include "sdk/target.h"

namespace rowtide::sql {

// Brings rows, or keys alone, into stored form. It borrows a Table that has `key` and `fields`,
// each of those with selection(), encode() and stored_form().
template <typename Table>
class Former {
 public:
  Former(const Table& table, Reader::Detail detail)
      : table_(table),
        is_whole_(detail == Reader::Detail::rows),
        columns_(is_whole_ ? first_numbers(table.fields.size()) : table.key),
        key_(is_whole_ ? table.key : first_numbers(table.key.size())),
        addressed_(key_, is_whole_),
        cells_(columns_.size()),
        scratch_(columns_.size()) {}

  std::size_t width() const { return is_whole_ ? 1 + columns_.size() : 1; }

  std::string select() const {
    return "SELECT " +
           list(columns_, [&](std::size_t column) { return table_.fields[column].selection(); });
  }

  // Valid until the next call.
  Row of_selected(Row row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells_[i] = row[i].is_null() ? row[i] : stored(i, row[i].value());
    }
    return addressed_(cells_);
  }

  Rows of_mapped(const Rows& rows) {
    Rows formed(width());
    formed.reserve(rows.size());
    for (const Row row : rows) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        cells_[i] = row[i];
        if (row[i].is_null()) continue;
        const auto encoded = table_.fields[columns_[i]].encode(row[i].value(), scratch_[i]);
        cells_[i] = encoded.refusal.empty() ? stored(i, encoded.value) : unstorable;
      }
      formed.append_copy(addressed_(cells_));
    }
    return formed;
  }

 private:
  static std::vector<std::size_t> first_numbers(std::size_t count) {
    std::vector<std::size_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }

  Cell stored(std::size_t i, std::string_view value) {
    return Cell(table_.fields[columns_[i]].stored_form(value, scratch_[i]));
  }

  const Table& table_;
  bool is_whole_;
  std::vector<std::size_t> columns_;  // Those of the table that the cells belong to.
  std::vector<std::size_t> key_;      // Indexes into the cells.
  Addresser addressed_;
  std::vector<Cell> cells_;
  std::vector<std::string> scratch_;
};

}  // namespace rowtide::sql
