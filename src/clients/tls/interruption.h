#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace rowtide::tls {

// Whether a driver's message about a failed handshake only says that the connection broke, as when
// a server restarts behind a proxy. That is worth retrying, whereas a refused certificate is not.
inline bool is_interruption(std::string_view words) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"unexpected eof", "closed unexpectedly", "SSL SYSCALL", "reset by peer", "Broken pipe"});
  return std::ranges::any_of(signs, [&](std::string_view sign) { return words.contains(sign); });
}

}  // namespace rowtide::tls
