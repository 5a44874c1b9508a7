#include "compat/debezium/json.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <vector>

namespace rowtide::translation {
namespace {

using nlohmann::json;

int line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

// The parser keeps no positions.
int line_of_key(std::string_view text, const std::string& key) {
  const std::size_t offset = text.rfind('"' + key + '"');
  return offset == std::string_view::npos ? 0 : line_at(text, offset);
}

// Copying and comparing a value recurse, so its depth is bounded as it is read.
json parse_shallow(std::string_view text) {
  const auto limit_depth = [](int depth, json::parse_event_t /*event*/, json& /*value*/) {
    constexpr int deepest = 32;
    if (depth <= deepest) return true;
    refuse_config("config.too_deep", fmt::format("Values are nested more than {} deep.", deepest),
                  "Check the brackets.");
  };
  return json::parse(text, limit_depth, /*allow_exceptions=*/true, /*ignore_comments=*/true);
}

// The parser's words, up to where they quote the file.
std::string cause_of(const json::parse_error& error) {
  std::string words = error.what();
  words.erase(std::min(words.find("; last read"), words.size()));
  return words.substr(words.find(": ") + 2);
}

const json& member(const json& object, const char* name) {
  static const json none;
  return object.contains(name) ? object.at(name) : none;
}

void read_properties(const json& object, std::string_view text, PropertyFile& file,
                     Report& report) {
  for (const auto& [name, value] : object.items()) {
    const int line = line_of_key(text, name);
    if (value.is_structured()) {
      report.add(line, "config.bad_value",
                 fmt::format("{} holds a list or an object.", shown(without_salt(name))),
                 "Write one string, with commas between any items.");
    } else if (!value.is_null()) {
      file.put(name, value.is_string() ? value.get<std::string>() : value.dump(), line);
    }
    if (report.full()) return;
  }
}

void read_connector(const json& root, std::string_view text, PropertyFile& file, Report& report) {
  const json& config = member(root, "config");
  if (!config.is_object()) {
    read_properties(root, text, file, report);
    return;
  }
  read_properties(config, text, file, report);
  constexpr std::array outer_keys{"name", "config", "tasks", "type", "initial_state"};
  for (const auto& [key, value] : root.items()) {
    if (key == "name" && value.is_string()) {
      if (file.properties.try_emplace("name", value).first->second != value.get<std::string>()) {
        report.add(line_of_key(text, key), "config.duplicate_key",
                   "The connector has two different names.", "Keep one of them.");
      }
    } else if (std::ranges::count(outer_keys, key) == 0) {
      report.add(line_of_key(text, key), "config.misplaced_key",
                 fmt::format("{} stands outside `config`.", shown(without_salt(key))),
                 "Move it there.");
    }
    if (report.full()) return;
  }
}

[[noreturn]] void refuse_offsets(std::string summary) {
  refuse_config("config.bad_offsets", std::move(summary),
                "Stop the connector, and save the reply to GET /connectors/NAME/offsets.");
}

json offset_in_topic(const std::string& text, const std::string& connector, const json& partition) {
  json offset;
  const std::vector<std::string> lines = absl::StrSplit(text, '\n');
  for (const std::string& line : lines) {
    const std::size_t key_end = line.find("}]");
    if (key_end == std::string::npos) continue;
    if (parse_shallow(line.substr(0, key_end + 2)) != json::array({connector, partition})) continue;
    const std::size_t value = line.find('{', key_end);
    offset = value == std::string::npos ? json() : parse_shallow(line.substr(value));
  }
  return offset;
}

json find_offset(const std::string& text, const std::string& connector, const json& partition) {
  const std::size_t start = text.find_first_of("{[");
  if (start == std::string::npos || text[start] != '{') {
    return offset_in_topic(text, connector, partition);
  }
  json root = parse_shallow(text);
  if (!member(root, "offsets").is_array()) return root;
  for (const json& entry : root.at("offsets")) {
    if (member(entry, "partition") == partition) return member(entry, "offset");
  }
  return {};
}

}  // namespace

PropertyFile parse_connector_json(std::string_view text, Report& report) {
  PropertyFile file;
  try {
    report.attempt(0, [&] { read_connector(parse_shallow(text), text, file, report); });
  } catch (const json::parse_error& error) {
    report.add(line_at(text, error.byte - 1),
               {.code = "config.bad_json",
                .summary = "This is not valid JSON.",
                .cause = cause_of(error),
                .fix = text.starts_with("```")
                           ? "Remove the lines of backticks around the text."
                           : "Check the quotes and commas, and write each backslash twice."});
  } catch (const json::exception&) {
    report.add(0, "config.bad_json", "A number is too large.", "Put it in quotes.");
  }
  return file;
}

StoredOffset parse_stored_offset(const std::string& text, const std::string& connector,
                                 const std::string& topic_prefix) {
  json offset;
  try {
    offset = find_offset(plain_text(text), connector, {{"server", topic_prefix}});
  } catch (const json::exception&) {
    refuse_offsets("The stored offsets are not valid JSON.");
  }
  if (!offset.is_object()) {
    refuse_offsets("The stored offsets have none for this connector's name and topic prefix.");
  }
  const json& snapshot = member(offset, "snapshot");
  if ((snapshot == true || snapshot == "INITIAL") && member(offset, "snapshot_completed") != true &&
      member(offset, "last_snapshot_record") != true) {
    refuse_config("config.bad_offsets", "The connector stopped in the middle of its snapshot.",
                  "Let it finish, or leave out the offsets to take a new snapshot.");
  }

  StoredOffset stored;
  if (member(offset, "offsets").is_string()) stored.offsets = offset.at("offsets");
  const auto lsn_in = [&](const char* name) {
    return member(offset, name).is_number_unsigned() ? offset.at(name).get<std::uint64_t>() : 0;
  };
  // Every transaction that committed before either has been sent whole.
  const std::uint64_t last_sent = lsn_in("lsn_proc") != 0 ? lsn_in("lsn_proc") : lsn_in("lsn");
  if (const std::uint64_t lsn = std::max(last_sent, lsn_in("lsn_commit")); lsn != 0) {
    stored.lsn = fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xFFFF'FFFF);
  }
  return stored;
}

}  // namespace rowtide::translation
