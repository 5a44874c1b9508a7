#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "base/stop.h"
#include "hub/alerts/channel.h"
#include "hub/hub.h"

namespace rowtide::hub {

// Sends one channel its notifications, in order and at least once, on a thread of its own. Its
// place in the log is stored, so what a receiver misses while it or the hub is down comes later.
class AlertSender {
 public:
  static constexpr std::string_view places = "deliveries";  // The collection.
  static constexpr std::chrono::hours patience{24};         // Older ones are given up.
  // The collection of the channels that get nothing until an admin has saved them again.
  static constexpr std::string_view held = "held_channels";

  AlertSender(Hub& hub, Channel channel);

  const Channel& channel() const { return channel_; }
  // Why it is held, or the last try failed.
  std::optional<Problem> problem() const;

 private:
  void run(Stop stop);
  void send_waiting(Stop stop);
  void note(const std::optional<Problem>& problem);

  Hub& hub_;
  const Channel channel_;
  mutable std::mutex mutex_;
  std::condition_variable_any posted_;
  bool has_news_ = true;
  std::optional<Problem> problem_;
  std::shared_ptr<void> subscription_;
  std::jthread thread_;
};

}  // namespace rowtide::hub
