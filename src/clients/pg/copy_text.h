#pragma once

#include <span>
#include <string>

#include "model/rows.h"

// The text format of COPY: a line for each row, with tabs between cells and \N for NULL.

namespace rowtide::postgres {

// Appends the row's line, with its newline. No cell is `unchanged`.
void encode_copy_row(Row row, std::string& out);

// Decodes a line as the server writes it, in place: `cells` then point into `line`.
// Throws Error unless it has just that many cells and ends in a newline.
void decode_copy_row(std::span<char> line, std::span<Cell> cells);

}  // namespace rowtide::postgres
