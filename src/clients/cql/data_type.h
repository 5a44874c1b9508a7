#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace rowtide::cql {

// A type as a result describes it.
struct DataType {
  // Those that have parts or a class. The others are the protocol's numbers for scalars.
  enum class Id : std::uint16_t { custom = 0, list = 0x20, map, set, user_defined = 0x30, tuple };

  Id id = Id::custom;
  std::string label;       // The name of the column, or of the field, that has this type.
  std::string class_name;  // Of a custom type.
  std::vector<DataType> parts;
};

}  // namespace rowtide::cql
