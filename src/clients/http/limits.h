#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "clients/http/message.h"

namespace rowtide::http {

// What a server puts up with, and what it says past that.
struct Limits {
  Refusal header_too_large() const;
  Refusal body_too_large() const;
  Refusal too_many_connections() const;
  Refusal too_many_large_bodies() const;
  Refusal too_slow() const;

  std::size_t header_bytes = std::size_t{32} << 10;  // With the URL.
  std::size_t body_bytes = std::size_t{4} << 20;
  std::size_t connections = 256;
  // Bounds memory: only so many requests at once may have a body over `small_body_bytes`.
  std::size_t large_bodies = 16;
  std::size_t small_body_bytes = std::size_t{64} << 10;

  std::chrono::milliseconds header_time = std::chrono::seconds(10);  // From its first byte.
  std::chrono::milliseconds body_time = std::chrono::seconds(30);    // To send one, or to take one.
  std::chrono::milliseconds idle_time = std::chrono::seconds(60);    // Between requests.
};

Refusal malformed(std::string cause);
Refusal needs_tls();

}  // namespace rowtide::http
