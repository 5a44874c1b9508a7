#include "formats/debezium/format.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <utility>

#include "base/random_id.h"
#include "formats/debezium/java.h"
#include "formats/debezium/metadata.h"

namespace rowtide::debezium {
namespace {

std::string random_uuid() {
  const std::string id = random_id();
  return fmt::format("{}-{}-4{}-8{}-{}", id.substr(0, 8), id.substr(8, 4), id.substr(13, 3),
                     id.substr(17, 3), id.substr(20));
}

std::string skipped_letters(const Settings& settings) {
  std::string letters;
  for (const std::string& item : settings.list("skip")) {
    const std::string word = absl::AsciiStrToLower(item);
    if (word == "none") continue;
    if (word.size() != 1 || !std::string_view("cudt").contains(word)) {
      throw Error({.code = "config.bad_value",
                   .summary = "`skip` names an unknown operation.",
                   .fix = "List any of c, u, d and t, or write none."});
    }
    letters += word;
  }
  return letters;
}

// Each item is PATH, or PATH:NAME. The paths are checked against `metadata`, unless it is null.
std::vector<Flattening::Extra> read_extras(const Settings& settings, const std::string& setting,
                                           const Metadata* metadata) {
  const std::string prefix = settings.text(setting + "_prefix");
  std::vector<Flattening::Extra> extras;
  for (const std::string& item : settings.list(setting)) {
    const std::size_t colon = item.find(':');
    const std::string path = item.substr(0, colon);
    std::string name = colon == std::string::npos ? path : item.substr(colon + 1);
    if (colon == std::string::npos) std::ranges::replace(name, '.', '_');
    if (metadata != nullptr && metadata->find(path) == nullptr) {
      throw Error({.code = "config.bad_value",
                   .summary = fmt::format("`{}` names {}, which events lack.", setting, path),
                   .fix = "Name op, ts_ms, or a field of `source` such as table or source.ts_ms."});
    }
    extras.push_back({path, prefix + name});
  }
  return extras;
}

std::optional<Flattening> read_flattening(const Settings& settings, const SourceFormat* source) {
  using enum Flattening::Deletes;
  if (!settings.flag("flatten.enabled")) return std::nullopt;
  const std::string deletes = settings.text("flatten.deletes");
  const bool has_rows = source != nullptr && !source->documents;
  const auto metadata = has_rows ? source->make_metadata({}, {}) : nullptr;
  return Flattening{.deletes = deletes.starts_with("rewrite") ? rewrite
                               : deletes == "drop"            ? drop
                               : deletes == "tombstone"       ? null_payload
                                                              : tombstone,
                    .keeps_tombstones = deletes == "rewrite-with-tombstone",
                    .fields = read_extras(settings, "flatten.fields", metadata.get()),
                    .headers = read_extras(settings, "flatten.headers", metadata.get()),
                    .topic_column = settings.text("flatten.topic_column")};
}

std::int64_t milliseconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::floor<std::chrono::milliseconds>(now).count();
}

std::string signal_json(bool has_schema, std::string_view name, std::vector<Schema> fields,
                        const std::string& payload) {
  if (!has_schema) return payload;
  const std::string whole_name = fmt::format("io.debezium.connector.common.{}", name);
  return payload_prefix(named_schema("struct", whole_name, std::move(fields))) + payload + '}';
}

}  // namespace

Format::Format(const Settings& settings, const std::string& pipeline,
               const SourceFormat* its_source, const std::string& database)
    : source(its_source),
      topics(settings, pipeline),
      origin{source == nullptr ? "" : source->connector, topics.prefix(), database},
      columns(settings, source),
      key_schemas(settings.flag("key.schemas")),
      value_schemas(settings.flag("value.schemas")),
      tombstones(settings.flag("tombstones")),
      broadcasts_truncates(settings.text("truncates") == "each-partition"),
      skipped(skipped_letters(settings)),
      key_field(settings.text("naming.key_field")),
      flattening(read_flattening(settings, source)) {
  if (source == nullptr || !source->has_context_headers || !settings.flag("context_headers"))
    return;
  headers = {{"__debezium.context.connectorLogicalName", topics.prefix()},
             {"__debezium.context.taskId", "0"},
             {"__debezium.context.connectorName", std::string(source->connector)},
             {"__debezium.context.runId", random_uuid()}};
}

Record Signal::record(const Format& format) const {
  Record made{.topic = topic, .key = key, .value = value, .partition = partition};
  for (const auto& [name, text] : format.headers) made.headers.push_back({name, text});
  return made;
}

Signal heartbeat_signal(const Format& format) {
  return {
      .topic = format.topics.heartbeats(),
      .key = signal_json(
          format.key_schemas, "ServerNameKey", {required_field("serverName", {"string"})},
          fmt::format(R"({{"serverName":{}}})", json_string(format.topics.prefix()))),
      .value = signal_json(format.value_schemas, "Heartbeat", {required_field("ts_ms", {"int64"})},
                           fmt::format(R"({{"ts_ms":{}}})", milliseconds_now())),
      .partition = 0};
}

std::string_view to_string(Notification type) {
  constexpr std::array names{"STARTED", "IN_PROGRESS", "TABLE_SCAN_COMPLETED", "ABORTED",
                             "COMPLETED"};
  return names.at(static_cast<std::size_t>(type));
}

Signal notification_signal(const Format& format, Notification type, const std::string& table) {
  std::map<std::string, std::string> details{{"connector_name", format.topics.prefix()}};
  if (type == Notification::in_progress) details["current_collection_in_progress"] = table;
  if (type == Notification::table_scan_completed) {
    details["scanned_collection"] = table;
    details["status"] = "SUCCEEDED";
  }
  std::string data;
  for (const auto& [name, text] : details) {
    data += fmt::format("{}{}:{}", data.empty() ? "" : ",", json_string(name), json_string(text));
  }
  const std::string id = json_string(random_uuid());
  const Schema id_field = required_field("id", {"string"});
  return {.topic = format.topics.notifications(),
          .key = signal_json(format.key_schemas, "NotificationKey", {id_field},
                             fmt::format(R"({{"id":{}}})", id)),
          .value = signal_json(
              format.value_schemas, "Notification",
              {id_field, required_field("type", {"string"}),
               required_field("aggregate_type", {"string"}),
               optional_field("additional_data", {"map", {{"string"}, {"string"}}}),
               required_field("timestamp", {"int64"})},
              fmt::format(R"({{"id":{},"type":"{}","aggregate_type":"Initial Snapshot",)"
                          R"("additional_data":{{{}}},"timestamp":{}}})",
                          id, to_string(type), data, milliseconds_now()))};
}

}  // namespace rowtide::debezium
