#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "base/problem.h"

namespace rowtide {

// How often and how soon to retry after the source fails.
struct RetryPolicy {
  std::optional<std::int64_t> limit;              // Retries in a row. Absent: no limit.
  std::optional<std::chrono::milliseconds> wait;  // Absent: the wait grows with each failure.
};

// Gives the wait before each retry. The first retry is immediate, so that a stale connection is
// replaced unnoticed. The wait then doubles from half a second up to ten, unless the policy sets
// another.
//
// The cap lets a pipeline recover within thirty seconds of its server: ten for a try to time out,
// ten to wait, and ten to resume.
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
