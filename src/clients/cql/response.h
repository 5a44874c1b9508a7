#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cql/failure.h"
#include "clients/cql/frame.h"
#include "model/rows.h"

namespace rowtide::cql {

// A type as a result describes it.
struct DataType {
  // Only types with parts or a class are named here. Scalars have the protocol's other numbers.
  enum class Id : std::uint16_t { custom = 0, list = 0x20, map, set, user_defined = 0x30, tuple };

  Id id = Id::custom;
  std::string label;       // The name of the column, or of the field, that has this type.
  std::string class_name;  // Of a custom type.
  std::vector<DataType> parts;
};

// How a request ended.
struct Response {
  Opcode opcode = Opcode::error;
  std::optional<Failure> failure;  // The node's error, or why no answer will come.
  std::vector<std::string> warnings;
  std::string prepared_id;
  std::vector<DataType> columns;
  Rows rows;                 // Each cell holds a value in Cassandra's encoding.
  std::string paging_state;  // Empty on the last page.

  // Throws the failure, or Fault::malformed if the rows are not `width` wide.
  Rows take_rows(std::size_t width);
};

// Throws Fault::malformed.
Response parse_response(const Frame& frame);

// The elements of a list or set, or the keys and values of a map in turn. They borrow from `value`.
std::vector<std::string_view> elements_of(Cell value);

}  // namespace rowtide::cql
