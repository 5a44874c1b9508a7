#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace rowtide::tls {

// Whether a driver's words about a failed handshake only say that the connection broke, as it does
// when a server restarts behind a proxy. That may pass, and a refused certificate will not.
inline bool is_interruption(std::string_view words) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"unexpected eof", "closed unexpectedly", "SSL SYSCALL", "reset by peer", "Broken pipe"});
  return std::ranges::any_of(signs, [&](std::string_view sign) { return words.contains(sign); });
}

}  // namespace rowtide::tls
