#pragma once

#include <string>
#include <string_view>

#include "compat/debezium/syntax.h"

// What Kafka Connect writes in JSON.

namespace rowtide::translation {

// The properties alone, or {"name": ..., "config": {...}}. Reports what is wrong.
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
