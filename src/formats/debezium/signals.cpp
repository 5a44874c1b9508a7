#include "formats/debezium/signals.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "formats/debezium/java.h"

namespace rowtide::debezium {
namespace {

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

Signal notification_signal(const Format& format, const std::string& type,
                           std::map<std::string, std::string> details) {
  details["connector_name"] = format.topics.prefix();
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
                          id, type, data, milliseconds_now()))};
}

}  // namespace rowtide::debezium
