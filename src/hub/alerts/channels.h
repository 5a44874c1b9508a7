#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "base/stop.h"
#include "hub/alerts/channel.h"
#include "hub/hub.h"

namespace rowtide::hub {

// Sends one channel its notifications, in order and at least once, on a thread of its own. Its
// position in the log is stored, so it catches up after the receiver or the hub has been down.
class AlertSender {
 public:
  // The collection that holds the id of the last notification sent to each channel.
  static constexpr std::string_view positions = "deliveries";
  static constexpr std::chrono::hours max_age{24};  // Older notifications are not sent.
  // The collection of the channels that get nothing until an admin has saved them again.
  static constexpr std::string_view held = "held_channels";

  AlertSender(Hub& hub, Channel channel);

  const Channel& channel() const { return channel_; }
  // Why the channel is held, or why the last attempt to send failed.
  std::optional<Problem> problem() const;

 private:
  void run(Stop stop);
  void send_waiting(Stop stop);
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

// The hub's channels, stored encrypted. Each has its own AlertSender, so that a dead receiver holds
// up no other. Safe to call from several threads. Throws Error.
class Channels {
 public:
  static constexpr std::size_t limit = 32;

  struct Status {
    Channel channel;
    std::optional<Problem> problem;
  };

  explicit Channels(Hub& hub) : hub_(hub) {}

  // Suspends every channel until change() is called for it. No hub may have the store open.
  static void hold_all(HubStore& store);

  // Starts sending. Every other call but halt() also does so, if need be.
  void resume();
  // Stops sending, because another hub of the cluster does it.
  void halt();

  std::vector<Status> all();
  Channel find(const std::string& name);
  // The channel gets only the notifications that are posted after this call.
  void add(const Channel& channel);
  // Saves and returns the result of `edit`, with no other change in between. The channel keeps its
  // position in the log.
  Channel change(const std::string& name, const std::function<Channel(const Channel&)>& edit);
  void remove(const std::string& name);

 private:
  void start_senders() REQUIRES(mutex_);
  void save(const Channel& channel);

  Hub& hub_;
  Mutex mutex_;
  bool is_sending_ GUARDED_BY(mutex_) = false;
  std::map<std::string, AlertSender> senders_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::hub
