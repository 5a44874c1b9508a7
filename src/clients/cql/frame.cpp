#include "clients/cql/frame.h"

#include <utility>

#include "clients/cql/wire.h"

namespace rowtide::cql {

void append_request(std::string& out, Version version, const Frame& frame) {
  append_number(out, static_cast<std::uint8_t>(version));
  append_number(out, frame.flags);
  append_number(out, frame.stream);
  append_number(out, static_cast<std::uint8_t>(frame.opcode));
  append_bytes(out, frame.body);
}

void FrameSplitter::feed(std::string_view bytes) {
  buffer_.erase(0, std::exchange(consumed_, 0));
  buffer_ += bytes;
}

std::optional<Frame> FrameSplitter::next() {
  constexpr std::size_t header_size = 9;
  constexpr std::uint8_t response_bit = 0x80;
  Cursor cursor(std::string_view(buffer_).substr(consumed_));
  if (cursor.at_end()) return std::nullopt;

  const bool has_header = cursor.rest().size() >= header_size;
  const auto version = static_cast<Version>(cursor.number<std::uint8_t>() ^ response_bit);
  if (version != Version::v3 && version != Version::v4) {
    throw Failure(Fault::malformed, "The answer is not in version 3 or 4 of the native protocol.");
  }
  if (!has_header) return std::nullopt;

  Frame frame{.flags = cursor.number<std::uint8_t>(),
              .stream = cursor.number<std::int16_t>(),
              .opcode = static_cast<Opcode>(cursor.number<std::uint8_t>())};
  const std::size_t size = cursor.count();
  if (size > largest_body) throw Failure(Fault::malformed, "An answer is larger than 256 MiB.");
  if (cursor.rest().size() < size) return std::nullopt;
  frame.body = cursor.take(size);
  consumed_ += header_size + size;
  return frame;
}

}  // namespace rowtide::cql
