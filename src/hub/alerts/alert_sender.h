#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "base/mutex.h"
#include "base/stop.h"
#include "hub/alerts/channel.h"
#include "hub/hub.h"

namespace rowtide::hub {

// Sends one channel its notifications, in order and at least once, on a thread of its own. Its
// position in the log is stored, so it catches up after the receiver or the hub has been down. A
// recipient that the mail server refuses falls behind alone, and catches up once it is accepted.
class AlertSender {
 public:
  // The collection that holds the id of the last notification sent to each channel.
  static constexpr std::string_view positions = "deliveries";
  // The collection that holds the same for each channel's recipients that have fallen behind.
  static constexpr std::string_view recipient_positions = "recipient_deliveries";
  static constexpr std::chrono::hours max_age{24};  // Older notifications are not sent.
  // The collection of the channels that get nothing until an admin has saved them again.
  static constexpr std::string_view held = "held_channels";

  AlertSender(Hub& hub, Channel channel);

  const Channel& channel() const { return channel_; }
  // Why the channel is held, or why the last attempt to send failed.
  std::optional<Problem> problem() const;
  // Takes in how a test message fared. After a success, what is waiting is tried at once.
  void note_test(const std::optional<Problem>& problem);

 private:
  void run(Stop stop);
  // Returns whether a refused recipient is worth another try soon.
  bool send_waiting(Stop stop);
  void wake();
  void note(const std::optional<Problem>& problem);

  Hub& hub_;
  const Channel channel_;
  mutable Mutex mutex_;
  ConditionVariable posted_;
  bool has_unsent_ GUARDED_BY(mutex_) = true;
  std::optional<Problem> problem_ GUARDED_BY(mutex_);
  std::shared_ptr<void> subscription_;
  std::jthread thread_;
};

}  // namespace rowtide::hub
