#pragma once

#include <chrono>
#include <cstddef>

namespace rowtide::postgres {

// Paces the reads of a replication socket. The server sends each message of its log separately, and
// a reader that wakes for each one slows both sides severalfold. Short pauses let messages gather.
//
// A server on this machine also spends a third of its work on delivering each message as a packet.
// While the reader's TCP window is full, the kernel joins them. So a local connection gets a small
// window, and a flood of small messages gets pauses that are long enough to fill it.
class ReadPacer {
 public:
  explicit ReadPacer(int socket);

  void count_message() { ++messages_; }
  // Pauses if the read found little.
  void after_read(std::size_t bytes);

 private:
  using Clock = std::chrono::steady_clock;

  bool is_narrowed_;
  Clock::time_point counted_since_;
  std::size_t bytes_ = 0;
  std::size_t messages_ = 0;
};

}  // namespace rowtide::postgres
