#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hub/alerts/alert_sender.h"

namespace rowtide::hub {

// The hub's channels, stored encrypted and each with its AlertSender, so that a dead one holds up
// no other. Safe to call from several threads. Throws http::Refusal and Error.
class Channels {
 public:
  static constexpr std::size_t limit = 32;

  struct Status {
    Channel channel;
    std::optional<Problem> problem;
  };

  explicit Channels(Hub& hub) : hub_(hub) {}

  // Holds each channel of a store that no hub has open, until change() is called for it.
  static void hold_all(HubStore& store);

  // Starts sending, as do all the calls below but halt().
  void resume() { take_charge(); }
  // Leaves the channels to another hub.
  void halt();

  std::vector<Status> all();
  Channel find(const std::string& name);
  // It gets what is posted from now on.
  void add(const Channel& channel);
  // No other change comes between `edit` and the saving of its result, which is returned. The
  // channel goes on from where it was.
  Channel change(const std::string& name, const std::function<Channel(const Channel&)>& edit);
  void remove(const std::string& name);

 private:
  std::unique_lock<std::mutex> take_charge();
  void save(const Channel& channel);

  Hub& hub_;
  std::mutex mutex_;
  bool is_in_charge_ = false;
  std::map<std::string, AlertSender> senders_;
};

}  // namespace rowtide::hub
