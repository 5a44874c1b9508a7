#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "mapping/mapping.h"
#include "model/rows.h"

namespace rowtide {

// The outcome for each row of one batch. Row numbers refer to that batch, and rise.
struct MappedRows {
  struct Refusal {
    std::size_t row = 0;
    Problem problem;  // Has Retry::without_row and a column, and quotes no value.
  };

  Rows rows;                          // Borrows from the batch.
  std::vector<std::size_t> filtered;  // Left out by `where`.
  std::vector<Refusal> refused;
  // For each target column, how often its `if_unfit` changed a value. Empty if it never did.
  std::vector<std::uint64_t> adjusted;
};

// Turns rows of a Mapping's selection into rows of its target. Safe to share between threads.
class RowMapper {
 public:
  // None of the mapping's checks may have failed.
  explicit RowMapper(const Mapping& mapping);
  ~RowMapper();

  // No cell may be `unchanged`. A row whose key holds a NULL is refused.
  MappedRows map(const Rows& rows) const;

  // Like map(), but applies no filter and passes `unchanged` cells on. It is for events, where the
  // caller tests both the old and the new row with passes_filter().
  MappedRows map_unfiltered(const Rows& rows) const;
  bool changes_nothing() const;
  bool passes_filter(Row row) const;
  // A flag for each selected column: whether the filter reads it.
  const std::vector<bool>& tested_columns() const;

  // The same as map() for keys, in the order of `selection.key`. No filter applies. A key that is
  // refused cannot be on the target.
  MappedRows map_keys(const Rows& keys) const;

  // A source key for people, as id=51, line_no=1. Masked columns show their masked value.
  std::string describe_key(Row key) const;

 private:
  struct Steps;
  std::unique_ptr<const Steps> steps_;
};

// Maps one value for a target column that has a source column. The result has one row of one cell,
// unless the value is refused. It may borrow from `value`.
MappedRows map_value(const Mapping& mapping, std::size_t target_column, std::string_view value);

}  // namespace rowtide
