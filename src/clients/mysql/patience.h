#pragma once

#include <chrono>
#include <stop_token>

#include "base/stop.h"

namespace rowtide::mysql {

// Governs how the driver waits on this thread while it exists: for how long a server may stay
// silent, and until which stop. The driver's hook takes no context, hence the thread.
class Patience {
 public:
  Patience(std::chrono::milliseconds limit, std::stop_token stop);
  ~Patience();
  Patience(const Patience&) = delete;
  Patience& operator=(const Patience&) = delete;

  bool ran_out() const { return ran_out_; }

  // For MARIADB_OPT_IO_WAIT: 1 to try the socket again, or 0 to give up. With no Patience on the
  // thread, as when a connection is closed, it does not wait.
  static int wait(int socket, char for_reading, int driver_timeout) noexcept;

 private:
  bool wait_for(int socket, bool for_reading) noexcept;

  std::chrono::milliseconds limit_;
  std::stop_token stop_;
  Patience* outer_;
  std::chrono::steady_clock::time_point last_heard_ = std::chrono::steady_clock::now();
  bool ran_out_ = false;
};

}  // namespace rowtide::mysql
