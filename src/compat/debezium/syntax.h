#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compat/debezium/connector_file.h"

namespace rowtide::translation {

// The properties of a connector file, each with the line that it is on.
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

// Takes a map of properties, or {"name": ..., "config": {...}}. Reports what is wrong.
PropertyFile parse_connector_json(std::string_view text, Report& report);

// Where a connector stopped. Only the field of its own system is set.
struct StoredOffset {
  std::string lsn;      // As PostgreSQL writes it.
  std::string offsets;  // SingleStore's, one for each partition.
};

// Takes the reply to GET /connectors/NAME/offsets, one offset alone, or the offsets topic with a
// key and a value on each line. Throws Error "config.bad_offsets".
StoredOffset parse_stored_offset(const std::string& text, const std::string& connector,
                                 const std::string& topic_prefix);

}  // namespace rowtide::translation
