#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "cluster/membership/membership.h"

namespace rowtide::cluster {

// How a hub describes itself to the others.
struct Identity {
  std::string name;
  std::string url;
  std::string brokers;  // See kafka::Client::cluster_id().
};

// A hub's right to hold claims, which it renews in the store twice a second. Others may take its
// claims once the store's clock says that it has run out, and the hub itself gives up a second
// before that. A lease that has lapsed never comes back. Safe to call from several threads.
class Lease {
 public:
  // The number of a renewal, counted as they are sent.
  using Renewal = std::uint64_t;

  static constexpr std::chrono::seconds length{6};

  // Throws Error, as when the other hubs have another release or other brokers.
  Lease(Database& database, const Identity& identity, Stop stop);

  const std::string& id() const { return id_; }
  Database& database() const { return database_; }

  bool is_valid() const;
  std::stop_token lapsed() const { return lapsed_.get_token(); }
  // Gives the lease up at once, and logs why.
  void lapse(const Problem& why);
  // Ends the lease, once all claims have been released. The hub's row is deleted, unless the lease
  // had lapsed: then the row stays, so that the others know that a hub was lost.
  void sign_off();

  Renewal renewal() const { return sent_; }
  // Whether a renewal after that one has succeeded. If so, work that had ended by the time of that
  // renewal is known to have ended while the lease held.
  bool was_renewed_after(Renewal renewal) const { return confirmed_ > renewal; }

  // These reach the others with the next renewal.
  void set_shares(const std::vector<int>& shares);
  void announce_leaving() { is_leaving_ = true; }
  bool is_leaving() const { return is_leaving_; }

  // As of the last renewal.
  std::shared_ptr<const Membership> membership() const;
  // Whether the claim that was taken at this epoch had been revoked by the last renewal.
  bool is_revoked(std::uint64_t epoch) const;

 private:
  using Clock = std::chrono::steady_clock;

  void register_hub(const Identity& identity, Stop stop);
  void renew(Stop stop);
  void keep_renewing(Stop stop);

  Database& database_;
  const std::string id_;
  const std::unique_ptr<StoreSession> session_;  // Not pooled, so that renewals never queue.
  std::stop_source lapsed_;
  std::atomic<Clock::time_point> valid_until_;
  std::atomic<Renewal> sent_ = 0;
  std::atomic<Renewal> confirmed_ = 0;
  std::atomic<bool> is_leaving_ = false;

  mutable Mutex mutex_;
  std::string shares_ GUARDED_BY(mutex_);  // One byte for each share.
  std::shared_ptr<const Membership> membership_ GUARDED_BY(mutex_);
  std::set<std::uint64_t> revoked_ GUARDED_BY(mutex_);
  std::jthread renewer_;
};

}  // namespace rowtide::cluster
