#pragma once

#include <chrono>
#include <stop_token>

#include "base/stop.h"

namespace rowtide::mysql {

// While it exists, it limits the driver's waits on this thread: they end at a stop, or once the
// server has been silent for too long. It is thread-local because the driver's hook takes no
// context.
class WaitLimit {
 public:
  WaitLimit(std::chrono::milliseconds limit, std::stop_token stop);
  ~WaitLimit();
  WaitLimit(const WaitLimit&) = delete;
  WaitLimit& operator=(const WaitLimit&) = delete;

  bool ran_out() const { return ran_out_; }

  // For MARIADB_OPT_IO_WAIT: 1 to try the socket again, or 0 to give up. With no WaitLimit on the
  // thread, as when a connection is closed, it does not wait.
  static int wait(int socket, char for_reading, int driver_timeout) noexcept;

 private:
  bool wait_for(int socket, bool for_reading) noexcept;

  std::chrono::milliseconds limit_;
  std::stop_token stop_;
  WaitLimit* outer_;
  std::chrono::steady_clock::time_point last_heard_ = std::chrono::steady_clock::now();
  bool ran_out_ = false;
};

}  // namespace rowtide::mysql
