#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <optional>

#include "sdk/source.h"

namespace rowtide {

// Learns how much log the source keeps, and so whether it answers. Capture alone would take a
// frozen server for a quiet one for minutes. Safe to call from several threads.
class SourceWatch {
 public:
  explicit SourceWatch(Source& source) : source_(source) {}

  // To be called every few seconds, by one thread.
  void ask(Stop stop);

  std::optional<std::uint64_t> held_log() const;
  std::optional<Problem> silence() const;

 private:
  using Clock = std::chrono::steady_clock;

  Source& source_;
  mutable std::mutex mutex_;
  std::optional<Clock::time_point> unanswered_since_;
  std::optional<std::uint64_t> held_log_;
};

}  // namespace rowtide
