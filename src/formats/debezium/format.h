#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/debezium/columns.h"
#include "formats/debezium/topics.h"
#include "sdk/events.h"

namespace rowtide::debezium {

// The settings `flatten.*`, which do what Debezium's ExtractNewRecordState does.
struct Flattening {
  enum class Deletes : std::uint8_t { null_payload, tombstone, drop, rewrite };

  // A field of the envelope, to keep beside the row.
  struct Extra {
    std::string path;  // See Metadata::find.
    std::string name;
  };

  Deletes deletes = Deletes::null_payload;
  bool keeps_tombstones = false;
  std::vector<Extra> fields;
  std::vector<Extra> headers;
  std::string topic_column;
};

// All that the settings say about records. Safe to share between threads.
struct Format {
  // Throws Error "config.bad_value" or "config.bad_pattern".
  Format(const Settings& settings, EventTarget::Origin its_origin);

  bool is_singlestore() const { return origin.system == "singlestore"; }

  EventTarget::Origin origin;
  Topics topics;
  Columns columns;
  bool key_schemas;
  bool value_schemas;
  bool tombstones;
  bool broadcasts_truncates;
  std::string skipped;  // The letters of operations.
  std::string key_field;
  std::vector<std::pair<std::string, std::string>> headers;  // Of every record.
  std::optional<Flattening> flattening;
};

std::string random_uuid();

}  // namespace rowtide::debezium
