#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "sdk/database_identity.h"

namespace rowtide {

// How long a connection may go on being reused. By default, for good.
struct Tenure {
  using Clock = std::chrono::steady_clock;

  bool holds(Clock::time_point now = Clock::now()) const {
    return now < ends_at && !(is_revoked && *is_revoked);
  }

  std::shared_ptr<const std::atomic<bool>> is_revoked;
  Clock::time_point ends_at = Clock::time_point::max();
};

// Keeps the connections to one address on one database, so that what one of them says about who
// that is holds for all. An address can come to lead elsewhere while older connections stay open,
// as when a name in the DNS moves. Safe to call from several threads.
class AddressWatch {
 public:
  // For each new connection, before its first use. If it has reached another database than the one
  // before it, this revokes every tenure. It then throws for a second, so that all work in hand
  // starts over by asking who that is.
  Tenure admit(const DatabaseIdentity& reached,
               Tenure::Clock::time_point now = Tenure::Clock::now());

 private:
  std::mutex mutex_;
  std::string database_;
  std::optional<Tenure::Clock::time_point> moved_at_;
  std::shared_ptr<std::atomic<bool>> is_revoked_ = std::make_shared<std::atomic<bool>>();
};

// For a connection that has reached another database than the one that its work is meant for.
[[noreturn]] void throw_address_moved();

}  // namespace rowtide
