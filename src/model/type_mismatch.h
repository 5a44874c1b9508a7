#pragma once

#include "model/rows.h"

namespace rowtide {

// A type mismatch is a value with no canonical encoding: it is not of its column's inferred type,
// or it has no UTF-8 form. Its cell is this byte, which no UTF-8 text has, followed by the source's
// own text for the value. The mapping lets no such cell reach a target.
inline constexpr char type_mismatch_mark = '\xFF';

constexpr bool is_type_mismatch(Cell cell) { return cell.value().starts_with(type_mismatch_mark); }

}  // namespace rowtide
