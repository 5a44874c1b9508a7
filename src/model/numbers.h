#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

// Numbers of any size, to and from their canonical text.

namespace rowtide::canonical {

// Nothing unless all of `text` is a number that fits.
template <typename Number>
std::optional<Number> read_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// Appends the digits, as one whole number with the point skipped, in the fewest big-endian bytes.
// Returns false for NaN and the infinities, and `out` is then unspecified.
[[nodiscard]] bool write_twos_complement(std::string& out, std::string_view text);
std::string read_twos_complement(std::string_view bytes);

}  // namespace rowtide::canonical
