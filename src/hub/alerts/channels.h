#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "base/stop.h"
#include "hub/alerts/alert_sender.h"
#include "hub/alerts/channel.h"
#include "hub/hub.h"

namespace rowtide::hub {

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
  // Sends a test message now. A failure is thrown, and also becomes the channel's problem.
  void test(const std::string& name, Stop stop);
  // The channel gets only the notifications that are posted after this call.
  Status add(const Channel& channel);
  // Saves and returns the result of `edit`, with no other change in between. The channel keeps its
  // position in the log.
  Status change(const std::string& name, const std::function<Channel(const Channel&)>& edit);
  void remove(const std::string& name);

 private:
  void start_senders() REQUIRES(mutex_);
  AlertSender& sender_of(const std::string& name) REQUIRES(mutex_);
  void save(const Channel& channel);
  std::vector<std::string> pipeline_names() const;

  Hub& hub_;
  Mutex mutex_;
  bool is_sending_ GUARDED_BY(mutex_) = false;
  std::map<std::string, AlertSender> senders_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::hub
