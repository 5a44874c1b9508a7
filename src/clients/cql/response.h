#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cql/data_type.h"
#include "clients/cql/failure.h"
#include "clients/cql/frame.h"
#include "model/rows.h"

namespace rowtide::cql {

// How a request ended.
struct Response {
  Opcode opcode = Opcode::error;
  std::optional<Failure> failure;  // The node's error, or why no answer will come.
  std::vector<std::string> warnings;
  std::string prepared_id;
  std::vector<DataType> columns;
  Rows rows;                 // Each cell has a value's own bytes.
  std::string paging_state;  // Empty on the last page.

  // Throws the failure, or Fault::malformed if the rows are not `width` wide.
  Rows take_rows(std::size_t width);
};

// Throws Fault::malformed.
Response parse_response(const Frame& frame);

// The elements of a list or set, or the keys and values of a map in turn. They borrow from `value`.
std::vector<std::string_view> elements_of(Cell value);

}  // namespace rowtide::cql
