#include "base/json_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <iterator>

#include "base/scan.h"

namespace rowtide {
namespace {

// The number of bytes in the first character of `text`.
std::size_t utf8_size(std::string_view text) {
  const auto ones = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
  return std::clamp<std::size_t>(ones, 1, std::min<std::size_t>(text.size(), 4));
}

// Appends the first character of `text`, escaped if it must be. Returns how many bytes it took.
std::size_t write_escape(std::string& out, std::string_view text, JsonEscapes escapes) {
  constexpr std::string_view plain = "\"\\\b\t\n\f\r";
  constexpr std::string_view letters = R"("\btnfr)";
  const auto byte = static_cast<unsigned char>(text.front());
  const std::size_t at = plain.find(text.front());
  if (at != std::string_view::npos && (byte >= ' ' || escapes != JsonEscapes::numeric)) {
    (out += '\\') += letters[at];
  } else if (escapes == JsonEscapes::java) {
    const std::size_t size = utf8_size(text);
    for (const char16_t unit : to_utf16(text.substr(0, size))) {
      fmt::format_to(std::back_inserter(out), "\\u{:04X}", static_cast<unsigned>(unit));
    }
    return size;
  } else if (byte < ' ') {
    fmt::format_to(std::back_inserter(out), "\\u{:04x}", static_cast<unsigned>(byte));
  } else {
    out += text.front();
  }
  return 1;
}

}  // namespace

void write_json_string(std::string& out, std::string_view text, JsonEscapes escapes) {
  out += '"';
  while (!text.empty()) {
    const std::size_t clean = find_special(text, '"');
    out.append(text.data(), clean);
    text.remove_prefix(clean);
    if (!text.empty()) text.remove_prefix(write_escape(out, text, escapes));
  }
  out += '"';
}

std::u16string to_utf16(std::string_view text) {
  std::u16string units;
  while (!text.empty()) {
    const std::size_t size = utf8_size(text);
    char32_t code = static_cast<unsigned char>(text[0]) & (size == 1 ? 0xFFU : 0x7FU >> size);
    for (const char byte : text.substr(1, size - 1)) {
      code = code << 6 | (static_cast<unsigned char>(byte) & 0x3FU);
    }
    if (code >= 0x10000) {
      units += static_cast<char16_t>(0xD800 + ((code - 0x10000) >> 10));
      code = 0xDC00 + (code & 0x3FF);
    }
    units += static_cast<char16_t>(code);
    text.remove_prefix(size);
  }
  return units;
}

std::string_view first_utf16_units(std::string_view text, std::size_t units) {
  std::size_t end = 0;
  while (end < text.size()) {
    const std::size_t size = utf8_size(text.substr(end));
    const std::size_t needed = size == 4 ? 2 : 1;
    if (needed > units) break;
    units -= needed;
    end += size;
  }
  return text.substr(0, end);
}

}  // namespace rowtide
