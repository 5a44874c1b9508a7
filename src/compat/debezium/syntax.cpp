#include "compat/debezium/syntax.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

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

// Takes what follows \u, and gives its character in UTF-8. A large one is a pair of such escapes.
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

}  // namespace rowtide::translation
