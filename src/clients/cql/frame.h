#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rowtide::cql {

enum class Version : std::uint8_t { v3 = 3, v4 = 4 };

enum class Opcode : std::uint8_t {
  error = 0x00,
  startup = 0x01,
  ready = 0x02,
  authenticate = 0x03,
  query = 0x07,
  result = 0x08,
  prepare = 0x09,
  execute = 0x0A,
  batch = 0x0D,
  auth_response = 0x0F,
  auth_success = 0x10,
};

// One message of the native protocol. Borrows its body.
struct Frame {
  std::uint8_t flags = 0;
  std::int16_t stream = 0;
  Opcode opcode = Opcode::error;
  std::string_view body;
};

// The protocol's own limit.
inline constexpr std::size_t largest_body = std::size_t{256} << 20;

void append_request(std::string& out, Version version, const Frame& frame);

// Cuts what a node sends into frames.
class FrameSplitter {
 public:
  // Invalidates the frames that next() has returned.
  void feed(std::string_view bytes);

  // Nothing until a whole frame has come. Throws Fault::malformed as soon as its header is wrong.
  std::optional<Frame> next();

 private:
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace rowtide::cql
