// Whatever a Cassandra node sends, the client either reads it or throws Fault::malformed.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cql/response.h"
#include "fuzzing.h"

namespace rowtide::cql {
namespace {

// False if `read` finds its bytes malformed.
bool is_well_formed(const auto& read) {
  try {
    read();
    return true;
  } catch (const Failure& failure) {
    require(failure.fault() == Fault::malformed);
    return false;
  }
}

void read_message(const Frame& frame) {
  const Response response = parse_response(frame);
  require(response.failure.has_value() == (frame.opcode == Opcode::error));
  require(response.rows.size() * response.rows.width() <= frame.body.size());
  for (const Row row : response.rows) {
    for (const Cell cell : row) elements_of(cell);
  }
}

// The bodies of the frames in `bytes`, and last a word if a header is wrong.
std::vector<std::string> bodies_in(std::string_view bytes, std::size_t piece_size) {
  std::vector<std::string> bodies;
  FrameSplitter splitter;
  const auto split = [&] {
    for (std::size_t at = 0; at < bytes.size(); at += piece_size) {
      splitter.feed(bytes.substr(at, piece_size));
      while (const std::optional<Frame> frame = splitter.next()) {
        bodies.emplace_back(frame->body);
        is_well_formed([&] { read_message(*frame); });
      }
    }
  };
  if (!is_well_formed(split)) bodies.emplace_back("malformed");
  return bodies;
}

void read_in_every_way(std::uint8_t knob, std::string_view bytes) {
  // How the network cuts a stream makes no difference.
  require(bodies_in(bytes, 1U + knob) == bodies_in(bytes, bytes.size()));
  // Few random streams get past a header, so the bytes are also tried as a body,
  for (const Opcode opcode : {Opcode::result, Opcode::error}) {
    is_well_formed([&] { read_message({.flags = knob, .opcode = opcode, .body = bytes}); });
  }
  // and as the rest of a result of one column: from its type on, and from its two rows on.
  using namespace std::string_literals;
  const std::string up_to_type = "\0\0\0\2\0\0\0\1\0\0\0\1\0\0\0\0\0\0"s;
  for (std::string body : {up_to_type, up_to_type + "\0\x09\0\0\0\2"s}) {
    is_well_formed([&] { read_message({.opcode = Opcode::result, .body = body += bytes}); });
  }
}

}  // namespace
}  // namespace rowtide::cql

void rowtide::fuzz(Input& input) {
  const std::uint8_t knob = input.byte();
  cql::read_in_every_way(knob, input.rest());
}
