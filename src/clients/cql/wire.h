#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "clients/cql/failure.h"
#include "model/rows.h"

// The notations of the native protocol. All numbers are big-endian.

namespace rowtide::cql {

// Lengths that stand for no bytes. `unset` leaves a column as it is, and needs protocol 4.
inline constexpr std::int32_t null_length = -1;
inline constexpr std::int32_t unset_length = -2;

template <std::integral Number>
constexpr Number big_endian(Number number) {
  return std::endian::native == std::endian::big ? number : std::byteswap(number);
}

template <std::integral Number>
void append_number(std::string& out, Number number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(big_endian(number));
  out.append(bytes.data(), bytes.size());
}

// [string] and [short bytes].
inline void append_short_bytes(std::string& out, std::string_view bytes) {
  append_number(out, static_cast<std::uint16_t>(bytes.size()));
  out += bytes;
}

// [long string] and [bytes].
inline void append_bytes(std::string& out, std::string_view bytes) {
  append_number(out, static_cast<std::int32_t>(bytes.size()));
  out += bytes;
}

// To write [bytes] in place, call begin_bytes(), append the value, and pass the result to
// end_bytes().
inline std::size_t begin_bytes(std::string& out) {
  append_number<std::int32_t>(out, 0);
  return out.size();
}

inline void set_number_before(std::string& out, std::size_t start, std::int32_t number) {
  const std::int32_t swapped = big_endian(number);
  std::memcpy(&out[start - sizeof swapped], &swapped, sizeof swapped);
}

inline void end_bytes(std::string& out, std::size_t start) {
  set_number_before(out, start, static_cast<std::int32_t>(out.size() - start));
}

// Reads from the front of bytes that it borrows. Throws Fault::malformed at their end.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) throw Failure(Fault::malformed, "A message ends too soon.");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <std::integral Number>
  Number number() {
    Number raw = 0;
    std::memcpy(&raw, take(sizeof raw).data(), sizeof raw);
    return big_endian(raw);
  }

  // An [int] that counts what follows.
  std::size_t count() {
    const auto counted = number<std::int32_t>();
    if (counted < 0) throw Failure(Fault::malformed, "A message has a negative count.");
    return static_cast<std::size_t>(counted);
  }

  std::string_view short_bytes() { return take(number<std::uint16_t>()); }

  Cell bytes() {
    const auto length = number<std::int32_t>();
    return length < 0 ? Cell::null() : Cell(take(static_cast<std::size_t>(length)));
  }

 private:
  std::string_view rest_;
};

}  // namespace rowtide::cql
