#include "connectors/postgres/source/read_pacer.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <string>
#include <thread>

namespace rowtide::postgres {
namespace {

using namespace std::chrono_literals;

constexpr int narrow_window = 64 * 1024;
constexpr std::size_t trickle_bytes = 4096;
// At least `flood_bytes` within `flood_time` is a flood. A lighter load never gets a long pause.
constexpr std::size_t flood_bytes = std::size_t{512} * 1024;
constexpr auto flood_time = 60ms;
// Larger messages gain little from being joined, and would fill the server's buffer in a pause.
constexpr std::size_t small_message_bytes = 256;

// `of_end` is getsockname or getpeername. Empty unless that end has an IP address.
std::string ip_address(int socket, decltype(getsockname) of_end) {
  sockaddr_storage storage{};
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> text{};
  if (of_end(socket, address, &size) == 0 && storage.ss_family != AF_UNIX) {
    getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  }
  return text.data();
}

bool narrow_if_local(int socket) {
  const std::string own = ip_address(socket, getsockname);
  return !own.empty() && own == ip_address(socket, getpeername) &&
         setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &narrow_window, sizeof narrow_window) == 0;
}

}  // namespace

ReadPacer::ReadPacer(int socket) : is_narrowed_(narrow_if_local(socket)) {}

void ReadPacer::after_read(std::size_t bytes) {
  bytes_ += bytes;
  if (bytes >= trickle_bytes) return;
  const Clock::time_point now = Clock::now();
  const bool is_flood = is_narrowed_ && bytes > 0 && bytes_ >= flood_bytes &&
                        bytes_ < messages_ * small_message_bytes;
  if (is_flood || now > counted_since_ + flood_time) {
    counted_since_ = now;
    bytes_ = messages_ = 0;
  }
  std::this_thread::sleep_for(is_flood ? 20'000us : 150us);
}

}  // namespace rowtide::postgres
