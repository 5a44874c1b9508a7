#include "connectors/mongodb/target/numbers.h"

#include <absl/numeric/int128.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "clients/bson/bson.h"

namespace rowtide::mongodb {
namespace {

constexpr std::int64_t most_digits = 34;
constexpr std::int64_t least_exponent = -6176;
constexpr std::int64_t greatest_exponent = 6111;

// coefficient × 10^exponent, where the coefficient does not end in a zero.
struct Scientific {
  bool negative = false;
  absl::uint128 coefficient = 0;
  std::int64_t exponent = 0;
  std::int64_t digits = 0;          // Of the coefficient.
  std::int64_t trailing_zeros = 0;  // That were written after it.
};

// Nothing if it is no number, or has more digits than Decimal128.
std::optional<Scientific> parse_scientific(std::string_view text) {
  Scientific number{.negative = text.starts_with('-')};
  if (number.negative) text.remove_prefix(1);
  bool has_digits = false;
  bool after_point = false;
  for (; !text.empty() && text.front() != 'e' && text.front() != 'E'; text.remove_prefix(1)) {
    const char c = text.front();
    if (c == '.' && !after_point) {
      after_point = true;
      continue;
    }
    if (c < '0' || c > '9') return std::nullopt;
    has_digits = true;
    if (after_point) --number.exponent;
    if (c == '0') {
      if (number.digits > 0) ++number.trailing_zeros;
      continue;
    }
    number.digits += number.trailing_zeros + 1;
    if (number.digits > most_digits) return std::nullopt;
    for (; number.trailing_zeros > 0; --number.trailing_zeros) number.coefficient *= 10;
    number.coefficient = number.coefficient * 10 + (c - '0');
  }
  number.exponent += number.trailing_zeros;
  if (!text.empty()) {
    text.remove_prefix(text.substr(1).starts_with('+') ? 2 : 1);
    std::int32_t written = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), written);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    number.exponent += written;
  }
  return has_digits ? std::optional(number) : std::nullopt;
}

// The upper half of a Decimal128 that is not finite, whose lower half is zero.
std::optional<std::uint64_t> special_decimal(std::string_view text) {
  if (text == "NaN") return 0x7C00'0000'0000'0000;
  if (text == "Infinity") return 0x7800'0000'0000'0000;
  if (text == "-Infinity") return 0xF800'0000'0000'0000;
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> exact_integer(std::string_view text) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view rest(end, text.end());
  const bool whole = rest.empty() || (rest.front() == '.' &&
                                      rest.find_first_not_of('0', 1) == std::string_view::npos);
  return error == std::errc{} && whole ? std::optional(number) : std::nullopt;
}

std::optional<double> exact_double(std::string_view text) {
  const auto written = parse_scientific(text);
  double number = 0;
  if (!written || std::from_chars(text.begin(), text.end(), number).ec != std::errc{}) {
    return std::nullopt;
  }
  std::array<char, 32> shortest{};
  const auto printed =
      std::to_chars(shortest.begin(), shortest.end(), number, std::chars_format::scientific);
  const auto kept = parse_scientific({shortest.data(), printed.ptr});
  return kept && kept->coefficient == written->coefficient ? std::optional(number) : std::nullopt;
}

bool append_decimal128(std::string& out, std::string_view text) {
  if (const auto special = special_decimal(text)) {
    append_number(out, std::uint64_t{0});
    append_number(out, *special);
    return true;
  }
  auto number = parse_scientific(text);
  if (!number) return false;
  if (number->digits == 0) {
    number->exponent = std::clamp(number->exponent, least_exponent, greatest_exponent);
  }
  // Zeros move from the exponent to the coefficient: those that were written, and any that must.
  const std::int64_t fewest = std::max<std::int64_t>(0, number->exponent - greatest_exponent);
  const std::int64_t most =
      std::min(most_digits - number->digits, number->exponent - least_exponent);
  if (fewest > most) return false;
  for (auto zeros = std::clamp(number->trailing_zeros, fewest, most); zeros > 0; --zeros) {
    number->coefficient *= 10;
    --number->exponent;
  }
  const std::uint64_t sign = number->negative ? std::uint64_t{1} << 63 : 0;
  const std::uint64_t exponent = static_cast<std::uint64_t>(number->exponent - least_exponent)
                                 << 49;
  append_number(out, absl::Uint128Low64(number->coefficient));
  append_number(out, sign | exponent | absl::Uint128High64(number->coefficient));
  return true;
}

}  // namespace rowtide::mongodb
