#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "base/problem.h"

namespace rowtide::cli {

// Turns SIGINT, SIGTERM and a time limit into a stop token. A second signal ends the process at
// once, which is as safe as a crash. Make it before any other thread.
class Interruption {
 public:
  explicit Interruption(std::optional<std::chrono::duration<double>> timeout);

  std::stop_token token() const { return stop_.get_token(); }
  // Why the token was triggered.
  Problem problem() const;
  // Runs `work`, and throws problem() in place of Cancelled.
  auto guard(const auto& work) const {
    try {
      return work();
    } catch (const Cancelled&) {
      throw Error(problem());
    }
  }

 private:
  std::stop_source stop_;
  std::atomic<bool> timed_out_ = false;
  std::jthread timer_;
};

}  // namespace rowtide::cli
