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
  std::string text;  // A scalar's text, or "null" for a null that was written as that word.
  int line = 0;      // For a map's entry, the line of its key.
  std::string key;   // Set for a map's entry.
  std::vector<Element> children;
};

// Reports repeated keys. Throws the report if the text is not one YAML document within the limits.
Element parse_document(std::string text, Report& report);

}  // namespace rowtide
