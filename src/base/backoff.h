#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/problem.h"

namespace rowtide {

// How to go on after the source fails.
struct RetryPolicy {
  std::optional<std::int64_t> limit;              // Of retries in a row. Absent: there is none.
  std::optional<std::chrono::milliseconds> wait;  // Absent: it grows with each failure.
};

// Waits between tries: none before the second, which mends a stale connection unseen, and then
// from half a second doubling up to ten. A try that began just before the server came back takes
// ten more to time out, which leaves ten for healing within thirty. A policy may set another wait,
// and a limit.
class Backoff {
 public:
  Backoff() = default;
  explicit Backoff(RetryPolicy policy) : policy_(policy) {}

  std::chrono::milliseconds next() {
    constexpr std::chrono::milliseconds shortest{500};
    constexpr std::chrono::milliseconds longest{10'000};
    const std::chrono::milliseconds delay = delay_;
    delay_ = std::clamp(delay_ * 2, shortest, longest);
    ++retries_;
    return policy_.wait.value_or(delay);
  }

  bool is_spent() const { return policy_.limit && retries_ >= *policy_.limit; }

  Problem giving_up(const Problem& last) const {
    return {.code = "source.gave_up",
            .summary = "The source still fails after " + std::to_string(retries_) + " retries.",
            .cause = to_string(last),
            .fix = "Start the pipeline again once the source works, or raise `retry.limit`."};
  }

  void reset() { *this = Backoff(policy_); }

 private:
  RetryPolicy policy_;
  std::chrono::milliseconds delay_{0};
  std::int64_t retries_ = 0;
};

}  // namespace rowtide
