#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mapping/convert.h"
#include "model/rows.h"
#include "sdk/table_mapping.h"

namespace rowtide {

// The type of a column's values once its rule has masked them or made them up.
Type ruled_type(const ColumnRule& rule, const Type& source);

// Takes one column's cells from the source's form to the target's.
class ColumnMapper {
 public:
  struct Buffers {
    std::string masked;
    ConversionBuffers conversion;
  };

  struct Result {
    Cell cell;
    bool adjusted = false;  // By `if_unfit`.
    // Set if the row is refused: what goes between "The value" and the column's type.
    std::string_view refusal;
  };

  ColumnMapper(ColumnRule rule, Conversion conversion, bool is_key, bool nullable);

  // If not, map() gives back each cell that is not NULL.
  bool needs_work() const { return rule_.mask || conversion_.needs_work(); }

  // A value that is not a part of `cell` is kept in `arena`.
  Result map(Cell cell, Buffers& buffers, Arena& arena) const;

 private:
  ColumnRule rule_;
  Conversion conversion_;
  bool must_keep_spelling_;
  bool nullable_;
};

}  // namespace rowtide
