#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/mutex.h"
#include "sdk/database_identity.h"

namespace rowtide {

// How long a connection may go on being reused. By default there is no limit.
struct Tenure {
  using Clock = std::chrono::steady_clock;

  bool holds(Clock::time_point now = Clock::now()) const {
    return now < ends_at && !(is_revoked && *is_revoked);
  }

  std::shared_ptr<const std::atomic<bool>> is_revoked;
  Clock::time_point ends_at = Clock::time_point::max();
};

// The base of a pooled connection, which may be reused only for as long as its AddressWatch allows.
class WatchedConnection {
 public:
  void set_tenure(Tenure tenure) { tenure_ = std::move(tenure); }
  bool has_tenure() const { return tenure_.holds(); }

 private:
  Tenure tenure_;
};

// Keeps all connections to one address on the same database, so that the identity that one of them
// reports holds for all. An address can come to lead elsewhere while older connections stay open,
// as when a DNS name moves. Safe to call from several threads.
class AddressWatch {
 public:
  // Call it for each new connection, before its first use. If that connection has reached another
  // database than the previous one, every earlier tenure is revoked. Calls then throw for one
  // second, so that all work in hand starts over and identifies the database again.
  Tenure admit(const DatabaseIdentity& reached,
               Tenure::Clock::time_point now = Tenure::Clock::now());

 private:
  Mutex mutex_;
  std::string database_ GUARDED_BY(mutex_);
  std::optional<Tenure::Clock::time_point> moved_at_ GUARDED_BY(mutex_);
  std::shared_ptr<std::atomic<bool>> is_revoked_ GUARDED_BY(mutex_) =
      std::make_shared<std::atomic<bool>>();
};

// For a connection that has reached another database than the one that its work is meant for.
[[noreturn]] void throw_address_moved();

}  // namespace rowtide
