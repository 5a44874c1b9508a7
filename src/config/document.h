#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/report.h"

namespace rowtide {

// A YAML value, with aliases and merge keys resolved. Every scalar is text.
struct Element {
  enum class Shape : std::uint8_t { null, scalar, list, map };

  Shape shape = Shape::null;
  std::string text;  // Of a scalar; and "null" for a null that is spelled so.
  int line = 0;      // In a map, that of its key.
  std::string key;   // In a map.
  std::vector<Element> children;
};

// Reports repeated keys. Throws the report if the text is not one YAML document within the limits.
Element parse_document(std::string text, Report& report);

}  // namespace rowtide
