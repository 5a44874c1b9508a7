#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "base/pool.h"
#include "clients/mysql/connection.h"
#include "sdk/address_watch.h"

namespace rowtide::mysql {

// The hosts of one URL, which all serve the same data. Safe to call from several threads.
class Cluster {
 public:
  using Lease = Pool<Connection>::Lease;

  Cluster(Endpoint endpoint, const Dialect& expected);

  const Endpoint& endpoint() const { return endpoint_; }
  // The dialect of the latest connection, or the expected one before the first.
  const Dialect& dialect() const { return *dialect_; }

  // Opens a connection outside the pools, to the host whose turn it is or else to the next that
  // works.
  std::unique_ptr<Connection> connect(Stop stop);
  // The connection waits for locks as long as `lock_timeout` says.
  Lease lease(Stop stop);
  // See Pool::lease_for_long(). The holder sets the connection's limit on waits for locks.
  Lease lease_for_long(Stop stop) { return work_.lease_for_long(stop); }
  // How many of those can be held at once.
  std::size_t most_long_leases() const;
  // From a pool of their own, so that long scans cannot starve writers.
  Lease lease_for_scan(Stop stop) { return scans_.lease(stop); }

  // Runs `work` on each host, for state that hosts do not share, such as their sessions. It skips
  // the hosts that are down, unless all are.
  void on_each_host(const std::function<void(Connection&)>& work, Stop stop);
  // Whether every host has failed to connect just now.
  bool is_down() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::unique_ptr<Connection> connect_to(std::size_t host, Stop stop);
  bool is_down(std::size_t host) const;

  Endpoint endpoint_;
  std::atomic<const Dialect*> dialect_;
  std::atomic<std::size_t> turn_ = 0;
  std::vector<std::atomic<Clock::time_point>> down_until_;  // One for each host.
  std::vector<AddressWatch> addresses_;                     // Likewise.
  Pool<Connection> work_;
  Pool<Connection> scans_;
};

}  // namespace rowtide::mysql
