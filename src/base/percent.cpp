#include "base/percent.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <charconv>
#include <cstdint>
#include <utility>

#include "base/problem.h"

namespace rowtide {

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (absl::ascii_isalnum(byte) || std::string_view("-._~").contains(c) || kept.contains(c)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (text.contains('%')) {
    const std::size_t percent = text.find('%');
    const std::string_view digits = text.substr(percent + 1, 2);
    std::uint8_t byte = 0;
    const char* const end = std::from_chars(digits.begin(), digits.end(), byte, 16).ptr;
    if (end - digits.begin() != 2 || byte == 0) {
      refuse_url("A % is not followed by two hexadecimal digits, or stands for a zero byte.");
    }
    decoded.append(text.substr(0, percent)).push_back(static_cast<char>(byte));
    text.remove_prefix(percent + 3);
  }
  return decoded.append(text);
}

void refuse_url(std::string cause) {
  throw Error({.code = "config.bad_url",
               .summary = "The URL is not valid.",
               .cause = std::move(cause),
               .fix =
                   "Write scheme://user:password@host:port/database. In a password, write "
                   "/ ? @ & % as %2F %3F %40 %26 %25, or use ${NAME}, which needs no encoding."});
}

}  // namespace rowtide
