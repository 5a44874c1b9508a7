#include <utility>

#include "formats/debezium/format.h"

namespace rowtide::debezium {
namespace {

using Specs = std::vector<SettingSpec>;

SettingSpec text_setting(std::string_view name, std::string_view help,
                         std::string_view usual = {}) {
  return {name, SettingSpec::Type::text, help, usual};
}

SettingSpec list_setting(std::string_view name, std::string_view help,
                         std::string_view usual = {}) {
  return {name, SettingSpec::Type::text_list, help, usual};
}

SettingSpec flag_setting(std::string_view name, bool usual, std::string_view help) {
  return {name, SettingSpec::Type::boolean, help, usual ? "true" : "false"};
}

// The first choice is the default.
SettingSpec choice_setting(std::string_view name, std::vector<std::string_view> choices,
                           std::string_view help) {
  const std::string_view usual = choices.front();
  return {name, SettingSpec::Type::choice, help, usual, std::move(choices)};
}

Specs topic_settings() {
  return {
      {.name = "topic_prefix",
       .help = "Starts each topic's name. Unset, it is the pipeline's name.",
       .section = Section::base},
      text_setting("naming.delimiter", "Joins the parts of a topic's name.", "."),
      flag_setting("naming.schema", true, "Whether the name has the table's schema or database."),
      choice_setting("naming.escape", {"underscore", "unicode"},
                     "What replaces a character that a topic's name cannot have: _ or _u0020."),
      text_setting("naming.rename", "PATTERN => NAME: renames topics, and their schemas too."),
      text_setting("naming.key_field",
                   "A field to add to each key, which holds the topic's name before `rename`."),
      text_setting("naming.key_rename", "PATTERN => TEXT: rewrites the value of `key_field`."),
      list_setting("routes",
                   "PATTERN => TOPIC, each in turn: sends records to another topic, unchanged. "
                   "$1 is the pattern's first group."),
  };
}

Specs value_settings() {
  return {
      flag_setting("key.schemas", true, "Whether each key carries its schema."),
      flag_setting("value.schemas", true, "Whether each value carries its schema."),
      choice_setting("key.decimal_format", {"base64", "numeric"},
                     "How keys hold precise decimals."),
      choice_setting("value.decimal_format", {"base64", "numeric"},
                     "How values hold precise decimals."),
      choice_setting("types.decimal", {"precise", "string", "double"}, "The form of decimals."),
      choice_setting("types.binary", {"bytes", "base64", "base64-url-safe", "hex"},
                     "The form of bytes."),
      choice_setting("types.time", {"adaptive", "adaptive_time_microseconds", "connect"},
                     "The form of dates, times and timestamps."),
      choice_setting("types.interval", {"numeric", "string"},
                     "The form of PostgreSQL's intervals: microseconds, or ISO 8601."),
      choice_setting("types.hstore", {"json", "map"}, "The form of PostgreSQL's hstore."),
      choice_setting("types.geography", {"geometry", "string"},
                     "The form of SingleStore's geography: WKB or WKT."),
      choice_setting("types.vector", {"string", "binary", "array"},
                     "The form of SingleStore's vectors."),
      choice_setting("types.unknown", {"text", "omit", "bytes"},
                     "Whether a column of a type that Debezium does not know is sent as text, left "
                     "out with a warning, or sent as the bytes of its text."),
      text_setting("unavailable_value", "Stands for a large value that an update left unchanged.",
                   "__debezium_unavailable_value"),
  };
}

Specs column_settings() {
  SettingSpec hash = list_setting("columns.hash",
                                  "PATTERN => VERSION ALGORITHM SALT, as in `.*email => v2 SHA-256 "
                                  "pepper`: replaces a value with its digest.");
  hash.secret = true;
  return {
      list_setting("columns.include", "Patterns of schema.table.column: the only ones to send."),
      list_setting("columns.exclude", "Patterns of the columns to leave out."),
      list_setting("columns.truncate", "PATTERN => N: keeps the first N characters or bytes."),
      list_setting("columns.mask", "PATTERN => N: replaces a value with N asterisks."),
      std::move(hash),
      flag_setting("columns.clear_keys", false,
                   "Whether a key goes out whole though it is excluded, truncated or masked, as in "
                   "Debezium. If not, its entity fails."),
      list_setting("columns.describe", "Patterns of columns whose schemas name the source type."),
      list_setting("columns.describe_types", "The same, by patterns of schema.table.TYPE."),
      list_setting("columns.cast",
                   "PATTERN => FORM, where FORM is boolean-if-tinyint1, boolean-if-tinyint, int16, "
                   "float, double or string."),
      list_setting("columns.zero_dates",
                   "PATTERN => TYPE VALUE: what to send for a zero date, datetime or timestamp. "
                   "VALUE is a date, a date and time, or null."),
      flag_setting("columns.internal_id", false,
                   "Whether the rows of a SingleStore table with no key show their internalId."),
      flag_setting("reselect.unavailable", false,
                   "Whether to read from the source the large values that the log leaves out."),
      flag_setting("reselect.nulls", false, "Whether to read NULLs again from the source."),
      list_setting("reselect.include", "Patterns of the only columns to read again."),
      list_setting("reselect.exclude", "Patterns of the columns not to read again."),
  };
}

Specs event_settings() {
  return {
      flag_setting("tombstones", true, "Whether a record with no value follows each delete."),
      list_setting("skip", "The operations to leave out: c, u, d, t, or none.", "none"),
      choice_setting("truncates", {"each-partition", "keyless"},
                     "Whether a truncate goes to each partition, with a key of its own, or as in "
                     "Debezium to one, with none."),
      flag_setting("context_headers", true,
                   "Whether records from PostgreSQL have the __debezium.context headers."),
      flag_setting("flatten.enabled", false, "Sends the new row in place of the envelope."),
      choice_setting(
          "flatten.deletes",
          {"tombstone", "delete-to-tombstone", "drop", "rewrite", "rewrite-with-tombstone"},
          "What a delete then becomes: a null payload, no value at all, nothing, or the "
          "old row with __deleted."),
      list_setting("flatten.fields", "Fields of the envelope to add to the row: op, table:name."),
      text_setting("flatten.fields_prefix", "Starts their names.", "__"),
      list_setting("flatten.headers", "Fields of the envelope to add as headers."),
      text_setting("flatten.headers_prefix", "Starts their names.", "__"),
      text_setting("flatten.topic_column", "A column whose value is the record's topic."),
      {.name = "heartbeat.interval",
       .type = SettingSpec::Type::duration,
       .help = "How often to send a heartbeat while the log is being read. 0 is never.",
       .default_value = "0",
       .max = 86'400'000},
      text_setting("heartbeat.topic_prefix", "Goes before `topic_prefix` to name their topic.",
                   "__debezium-heartbeat"),
      text_setting("heartbeat.topic", "Their topic's whole name."),
      text_setting("heartbeat.query", "A statement to run on the source with each."),
      text_setting("notifications.topic", "Where to tell that copies start and end."),
      flag_setting("notifications.log", false, "Whether to tell the same in the log."),
  };
}

}  // namespace

std::vector<SettingSpec> format_settings() {
  Specs specs = topic_settings();
  for (const Specs& more : {value_settings(), column_settings(), event_settings()}) {
    specs.insert(specs.end(), more.begin(), more.end());
  }
  return specs;
}

}  // namespace rowtide::debezium
