#include "formats/debezium/topics.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/json_text.h"
#include "base/problem.h"

namespace rowtide::debezium {
namespace {

constexpr std::size_t longest_topic = 249;

bool is_topic_character(char16_t unit) {
  return unit == '.' || unit == '-' || unit == '_' ||
         (unit < 0x80 && absl::ascii_isalnum(static_cast<unsigned char>(unit)));
}

std::string valid_name(std::string name, std::string_view setting) {
  if (is_topic_name(name)) return name;
  throw Error({.code = "config.bad_value",
               .summary = fmt::format("`{}` does not make a topic's name.", setting),
               .fix = "Use up to 249 letters, digits, dots, hyphens and underscores."});
}

}  // namespace

bool is_topic_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_topic && name != "." && name != ".." &&
         std::ranges::all_of(to_utf16(name), is_topic_character);
}

Topics::Topics(const Settings& settings, const std::string& pipeline)
    : prefix_(valid_name(settings.has("topic_prefix") ? settings.text("topic_prefix") : pipeline,
                         "topic_prefix")),
      delimiter_(settings.text("naming.delimiter")),
      has_schema_(settings.flag("naming.schema")),
      escapes_as_unicode_(settings.text("naming.escape") == "unicode"),
      rename_("naming.rename", {settings.text("naming.rename")}, Pattern::Case::exact),
      key_rename_("naming.key_rename", {settings.text("naming.key_rename")}, Pattern::Case::exact),
      routes_("routes", settings.list("routes"), Pattern::Case::exact) {
  std::string heartbeats = settings.text("heartbeat.topic");
  if (heartbeats.empty())
    heartbeats = settings.text("heartbeat.topic_prefix") + delimiter_ + prefix_;
  heartbeats_ = routed(heartbeats);
  if (settings.integer("heartbeat.interval") > 0) valid_name(heartbeats_, "heartbeat.topic");
  if (const std::string topic = settings.text("notifications.topic"); !topic.empty()) {
    notifications_ = valid_name(routed(topic), "notifications.topic");
  }
}

std::string Topics::own_name(const TableName& table) const {
  std::string wanted = prefix_ + delimiter_;
  if (has_schema_ && !table.schema.empty()) wanted += table.schema + delimiter_;
  std::string name;
  for (const char16_t unit : to_utf16(wanted + table.name)) {
    if (is_topic_character(unit) && (unit != '_' || !escapes_as_unicode_)) {
      name += static_cast<char>(unit);
    } else if (escapes_as_unicode_) {
      name += fmt::format("_u{}{:x}", unit <= 0xFF ? "00" : "", static_cast<unsigned>(unit));
    } else {
      name += '_';
    }
  }
  return name.substr(0, longest_topic);
}

}  // namespace rowtide::debezium
