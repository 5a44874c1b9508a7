#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compat/debezium/connector_file.h"

namespace rowtide::translation {

// A connector file, read.
struct PropertyFile {
  ConnectorProperties properties;
  std::map<std::string, int> lines;
  std::vector<Problem> warnings;

  // As in Java, the last value of a name is the one that counts.
  void put(const std::string& name, std::string value, int line);
};

// The text of a file with no byte order mark, and only \n for its line ends. Throws Error unless it
// is UTF-8.
std::string plain_text(std::string bytes);

// Java's .properties format. Reports what is wrong, and goes on.
PropertyFile parse_properties(std::string_view text, Report& report);

}  // namespace rowtide::translation
