#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "cluster/membership/membership.h"

namespace rowtide::cluster {

// What a hub tells the others of itself.
struct Identity {
  std::string name;
  std::string url;
  std::string brokers;  // See KafkaClient::brokers_id().
};

// A hub's right to hold claims, which it renews in the store twice a second. Others may take its
// claims once the store's clock says that it has run out, and the hub itself gives up a second
// before that. A lease that has lapsed never comes back. Safe to call from several threads.
class Lease {
 public:
  // Counts renewals as they are sent.
  using Beat = std::uint64_t;

  static constexpr std::chrono::seconds length{6};

  // Throws Error, as when the other hubs have another release or other brokers.
  Lease(Database& database, const Identity& identity, Stop stop);

  const std::string& id() const { return id_; }
  Database& database() const { return database_; }

  bool is_valid() const;
  std::stop_token lapsed() const { return lapsed_.get_token(); }
  void lapse(const Problem& why);
  // Ends it, and leaves no trace unless it had lapsed. All claims must have been let go.
  void sign_off();

  Beat beat() const { return sent_; }
  // Whether what ended at that beat is known to have ended while the lease held.
  bool vouches_for(Beat beat) const { return confirmed_ > beat; }

  // These reach the others with the next renewal.
  void set_shares(const std::vector<int>& shares);
  void announce_leaving() { is_leaving_ = true; }
  bool is_leaving() const { return is_leaving_; }

  // At most a renewal old.
  std::shared_ptr<const Membership> membership() const;
  // Whether the claim that was taken at this epoch has been revoked, likewise.
  bool is_revoked(std::uint64_t epoch) const;

 private:
  using Clock = std::chrono::steady_clock;

  void enrol(const Identity& identity, Stop stop);
  void renew(Stop stop);
  void keep(Stop stop);

  Database& database_;
  const std::string id_;
  const std::unique_ptr<StoreSession> session_;  // Its own, so that it waits for no other work.
  std::stop_source lapsed_;
  std::atomic<Clock::time_point> valid_until_;
  std::atomic<Beat> sent_ = 0;
  std::atomic<Beat> confirmed_ = 0;
  std::atomic<bool> is_leaving_ = false;

  mutable std::mutex mutex_;
  std::string shares_;  // A byte for each.
  std::shared_ptr<const Membership> membership_;
  std::set<std::uint64_t> revoked_;
  std::jthread keeper_;
};

}  // namespace rowtide::cluster
