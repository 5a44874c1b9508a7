#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string_view>

#include "base/problem.h"

// What the fuzz targets share. Each includes this once, and defines fuzz().

namespace rowtide {

// The fuzzer's bytes, taken from the front. Past the end there are zeros and empty texts.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::uint8_t byte() { return done() ? 0 : static_cast<std::uint8_t>(take(1).front()); }
  const auto& one_of(const auto& choices) { return choices[byte() % std::size(choices)]; }

  // Up to the next `end`, which is dropped.
  std::string_view until(char end) {
    const std::string_view taken = take(rest_.find(end));
    take(1);
    return taken;
  }
  std::string_view rest() { return take(rest_.size()); }

 private:
  std::string_view rest_;
};

inline void require(bool holds, std::source_location place = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: the requirement does not hold\n", place.file_name(), place.line());
  std::abort();
}

// False if `read` throws a `Refusal`. Any other exception is a finding.
template <typename Refusal = Error>
bool accepts(const auto& read) {
  try {
    read();
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

void fuzz(Input& input);

}  // namespace rowtide

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  rowtide::Input input({reinterpret_cast<const char*>(data), size});
  rowtide::fuzz(input);
  return 0;
}
