#include "clients/mysql/wait_limit.h"

#include <poll.h>

#include <cerrno>
#include <utility>

namespace rowtide::mysql {
namespace {

thread_local WaitLimit* current_limit = nullptr;

}  // namespace

WaitLimit::WaitLimit(std::chrono::milliseconds limit, std::stop_token stop)
    : limit_(limit), stop_(std::move(stop)), outer_(std::exchange(current_limit, this)) {}

WaitLimit::~WaitLimit() { current_limit = outer_; }

int WaitLimit::wait(int socket, char for_reading, int /*driver_timeout*/) noexcept {
  if (current_limit != nullptr && current_limit->wait_for(socket, for_reading != 0)) return 1;
  errno = ETIMEDOUT;
  return 0;
}

// Connector/C 3.3 says that it waits to read when a TLS write is stuck. So a wait to read also ends
// once a full socket has room, and after each slice in case the room came earlier. The driver calls
// the hook again if it still cannot go on.
bool WaitLimit::wait_for(int socket, bool for_reading) noexcept {
  constexpr int slice_ms = 50;
  pollfd watched{.fd = socket, .events = POLLOUT};
  if (for_reading) watched.events = poll(&watched, 1, 0) > 0 ? POLLIN : POLLIN | POLLOUT;
  while (!ran_out_ && !stop_.stop_requested()) {
    const bool is_ready = poll(&watched, 1, slice_ms) > 0;
    const auto now = std::chrono::steady_clock::now();
    if (is_ready) last_heard_ = now;
    ran_out_ = now - last_heard_ >= limit_;
    if (!ran_out_ && (is_ready || for_reading)) return true;
  }
  return false;
}

}  // namespace rowtide::mysql
