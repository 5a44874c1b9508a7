#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/debezium/columns.h"
#include "formats/debezium/record.h"
#include "formats/debezium/source_format.h"
#include "formats/debezium/topics.h"
#include "sdk/settings.h"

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
  Format(const Settings& settings, const std::string& pipeline, const SourceFormat* its_source,
         const std::string& database);

  // Null while there is no source. The format can then name topics, but encode no events.
  const SourceFormat* source;
  Topics topics;
  Origin origin;
  Columns columns;
  bool key_schemas;
  bool value_schemas;
  bool tombstones;
  bool broadcasts_truncates;
  std::string skipped;  // The letters of the operations to leave out.
  std::string key_field;
  std::vector<std::pair<std::string, std::string>> headers;  // Added to every record.
  std::optional<Flattening> flattening;
};

// The settings that decide the topics and the bytes of the records.
std::vector<SettingSpec> format_settings();

// A heartbeat or a notification: a record about the pipeline itself. It owns its bytes.
struct Signal {
  std::string topic;
  std::string key;
  std::string value;
  std::optional<int> partition;

  // Borrows from this and from the format.
  Record record(const Format& format) const;
};

Signal heartbeat_signal(const Format& format);

// What Debezium tells of its initial snapshot.
enum class Notification : std::uint8_t {
  started,
  in_progress,
  table_scan_completed,
  aborted,
  completed
};

std::string_view to_string(Notification type);

inline bool is_about_table(Notification type) {
  return type == Notification::in_progress || type == Notification::table_scan_completed;
}

Signal notification_signal(const Format& format, Notification type, const std::string& table);

}  // namespace rowtide::debezium
