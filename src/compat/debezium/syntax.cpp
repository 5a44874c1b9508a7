#include "compat/debezium/syntax.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>
#include <vector>

#include "base/utf8.h"

namespace rowtide::translation {
namespace {

constexpr std::string_view blanks = " \t\f";

void skip_blanks(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
}

// Takes XXXX, in hexadecimal.
std::optional<std::uint32_t> take_code_unit(std::string_view& text) {
  constexpr std::size_t digits = 4;
  std::uint32_t unit = 0;
  if (text.size() < digits || !absl::SimpleHexAtoi({text.data(), digits}, &unit)) return {};
  text.remove_prefix(digits);
  return unit;
}

// Takes what follows \u, and gives its character in UTF-8. A character above U+FFFF is a surrogate
// pair of two such escapes.
std::string take_unicode_escape(std::string_view& text) {
  std::optional<std::uint32_t> code = take_code_unit(text);
  if (code && (*code & 0xFC00) == 0xD800 && text.starts_with("\\u")) {
    text.remove_prefix(2);
    const std::uint32_t low = take_code_unit(text).value_or(0);
    if ((low & 0xFC00) == 0xDC00) code = 0x10000 + ((*code & 0x3FF) << 10 | (low & 0x3FF));
  }
  std::string character;
  if (!code || !absl::CUnescape(fmt::format("\\U{:08x}", *code), &character)) {
    refuse_config("config.bad_properties", "A \\u does not start the number of a character.",
                  "Write \\uXXXX in hexadecimal, or \\\\ for a backslash.");
  }
  return character;
}

// Takes text up to one of `ends` that no backslash precedes.
std::string take_unescaped(std::string_view& text, std::string_view ends) {
  constexpr std::string_view letters = "tnrf";
  constexpr std::string_view controls = "\t\n\r\f";
  std::string taken;
  while (!text.empty() && !ends.contains(text.front())) {
    const bool is_escape = text.front() == '\\' && text.size() > 1;
    const char next = text[is_escape ? 1 : 0];
    text.remove_prefix(is_escape ? 2 : 1);
    if (is_escape && next == 'u') {
      taken += take_unicode_escape(text);
    } else {
      taken += is_escape && letters.contains(next) ? controls[letters.find(next)] : next;
    }
  }
  return taken;
}

void read_entry(std::string_view text, int line, PropertyFile& file) {
  const std::string name = take_unescaped(text, "=: \t\f");
  skip_blanks(text);
  if (text.starts_with('=') || text.starts_with(':')) text.remove_prefix(1);
  skip_blanks(text);
  file.put(name, take_unescaped(text, ""), line);
}

bool is_continued(std::string_view line) {
  const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
  return backslashes % 2 == 1;
}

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

// The parser's message, cut off where it quotes the file, which may hold secrets.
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

void PropertyFile::put(const std::string& name, std::string value, int line) {
  constexpr std::size_t most_properties = 2000;
  if (const auto first = properties.find(name); first != properties.end()) {
    if (first->second != value && warnings.size() < most_properties) {
      warnings.push_back({.code = "config.duplicate_key",
                          .summary = fmt::format("{} is set twice, and the last value counts.",
                                                 shown(without_salt(name))),
                          .fix = "Keep one of them."});
    }
  } else if (properties.size() == most_properties) {
    refuse_config("config.too_large",
                  fmt::format("The connector has more than {} properties.", most_properties),
                  "Check that it is a connector file.");
  }
  properties[name] = std::move(value);
  lines[name] = line;
}

std::string plain_text(std::string bytes) {
  if (bytes.contains('\0') || !is_utf8(bytes)) {
    refuse_config("config.unreadable", "The text is not UTF-8.", "Save the file as UTF-8.");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &bytes);
  return bytes;
}

PropertyFile parse_properties(std::string_view text, Report& report) {
  PropertyFile file;
  std::string entry;
  int number = 0;
  int first_line = 0;
  const auto finish_entry = [&] {
    if (!entry.empty()) report.attempt(first_line, [&] { read_entry(entry, first_line, file); });
    entry.clear();
  };
  for (const absl::string_view piece :
       absl::StrSplit(absl::string_view(text.data(), text.size()), '\n')) {
    if (report.full()) break;
    ++number;
    std::string_view line(piece.data(), piece.size());
    skip_blanks(line);
    if (entry.empty()) {
      if (line.starts_with('#') || line.starts_with('!')) continue;
      first_line = number;
    }
    entry += line;
    if (is_continued(line)) {
      entry.pop_back();
    } else {
      finish_entry();
    }
  }
  finish_entry();
  return file;
}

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
  // Every transaction that committed before either position has been sent whole.
  const std::uint64_t last_sent = lsn_in("lsn_proc") != 0 ? lsn_in("lsn_proc") : lsn_in("lsn");
  if (const std::uint64_t lsn = std::max(last_sent, lsn_in("lsn_commit")); lsn != 0) {
    stored.lsn = fmt::format("{:X}/{:X}", lsn >> 32, lsn & 0xFFFF'FFFF);
  }
  return stored;
}

}  // namespace rowtide::translation
