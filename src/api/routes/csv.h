#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "sdk/query.h"

namespace rowtide::api {

// What becomes of a text that a spreadsheet would take for a formula.
enum class Formulas : std::uint8_t {
  guarded,  // It gets a ' in front.
  kept,
};

struct Csv {
  std::string text;
  std::size_t guarded_cells = 0;
};

// RFC 4180, with a heading, and a byte order mark for spreadsheets. NULL is nothing, and an empty
// text is "".
Csv to_csv(const QueryResult& result, Formulas formulas);

}  // namespace rowtide::api
