#include "formats/debezium/java.h"

#include <openssl/evp.h>

#include <array>
#include <charconv>
#include <cmath>

namespace rowtide::debezium {
namespace {

template <typename Real>
void write_any_real(std::string& out, Real number) {
  if (!std::isfinite(number)) {
    out += std::isnan(number) ? R"("NaN")" : number > 0 ? R"("Infinity")" : R"("-Infinity")";
    return;
  }
  const Real size = std::abs(number);
  const bool is_plain = size == 0 || (size >= static_cast<Real>(1e-3) && size < 10'000'000);
  std::array<char, 48> buffer{};
  const auto format = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.data(),
                              std::to_chars(buffer.begin(), buffer.end(), number, format).ptr);
  const std::size_t e = text.find('e');
  out += text.substr(0, e);
  if (!text.contains('.')) out += ".0";
  if (is_plain) return;
  out += text[e + 1] == '-' ? "E-" : "E";
  out += text.substr(text.find_first_not_of('0', e + 2));
}

}  // namespace

std::string json_string(std::string_view text) {
  std::string out;
  write_string(out, text);
  return out;
}

void write_integer(std::string& out, std::int64_t number) {
  std::array<char, 20> buffer{};
  out.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
}

void write_real(std::string& out, double number) { write_any_real(out, number); }
void write_real(std::string& out, float number) { write_any_real(out, number); }

void write_base64(std::string& out, std::string_view bytes) {
  out += '"';
  const std::size_t start = out.size();
  out.resize(start + (bytes.size() + 2) / 3 * 4 + 1);
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(&out[start]),
                  reinterpret_cast<const unsigned char*>(bytes.data()),
                  static_cast<int>(bytes.size()));
  out.back() = '"';
}

std::string serialized_string(std::string_view text) {
  std::string body;  // Modified UTF-8: each UTF-16 unit by itself, and NUL in two bytes.
  for (const char16_t unit : to_utf16(text)) {
    if (unit != 0 && unit < 0x80) {
      body += static_cast<char>(unit);
      continue;
    }
    if (unit >= 0x800) body += static_cast<char>(0xE0 | unit >> 12);
    body += static_cast<char>((unit >= 0x800 ? 0x80 : 0xC0) | (unit >> 6 & 0x3F));
    body += static_cast<char>(0x80 | (unit & 0x3F));
  }
  const bool is_long = body.size() > 0xFFFF;
  std::string out{'\xAC', '\xED', '\x00', '\x05', is_long ? '\x7C' : '\x74'};
  for (int shift = is_long ? 56 : 8; shift >= 0; shift -= 8) {
    out += static_cast<char>(body.size() >> shift);
  }
  return out + body;
}

}  // namespace rowtide::debezium
