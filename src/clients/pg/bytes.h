#pragma once

#include <bit>
#include <concepts>
#include <cstring>
#include <string>
#include <string_view>

#include "clients/pg/errors.h"

// The protocol's binary fields: big-endian integers and strings that end in NUL.

namespace rowtide::postgres {

using pg::throw_malformed;

template <std::integral T>
constexpr T big_endian(T number) {
  return std::endian::native == std::endian::big ? number : std::byteswap(number);
}

template <std::integral T>
void append_integer(std::string& out, T number) {
  const T swapped = big_endian(number);
  out.append(reinterpret_cast<const char*>(&swapped), sizeof swapped);
}

// Reads the fields of one message in order. Results point into the message. Throws if it ends
// early.
class MessageReader {
 public:
  explicit MessageReader(std::string_view message) : rest_(message) {}

  std::string_view bytes(std::size_t size) {
    if (size > rest_.size()) throw_malformed("A message ends early.");
    const std::string_view piece(rest_.data(), size);
    rest_.remove_prefix(size);
    return piece;
  }

  char byte() { return bytes(1).front(); }

  template <std::integral T>
  T integer() {
    T number{};
    std::memcpy(&number, bytes(sizeof number).data(), sizeof number);
    return big_endian(number);
  }

  std::string_view string() {
    const std::string_view text = bytes(rest_.find('\0'));
    byte();
    return text;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace rowtide::postgres
