#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "base/log.h"
#include "sdk/table_reader.h"

namespace rowtide {

// Hands every report of a wait to `show`, and logs the first of them and then one a minute.
inline WaitReporter wait_reporter(std::string subject, WaitReporter show) {
  using Clock = std::chrono::steady_clock;
  return [subject = std::move(subject), show = std::move(show),
          logged_at = std::optional<Clock::time_point>()](const Problem& wait) mutable {
    show(wait);
    if (logged_at && Clock::now() - *logged_at < std::chrono::minutes(1)) return;
    logged_at = Clock::now();
    log::warn(subject, wait);
  };
}

}  // namespace rowtide
