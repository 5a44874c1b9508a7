#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "clients/cql/catalog.h"
#include "clients/cql/transport.h"

namespace rowtide::cql {

// A mutex whose holder may be waiting on the network, so that a wait for it must obey a stop.
class ROWTIDE_THREAD_SAFETY(capability("mutex")) Turn {
 public:
  // Holds a turn until the end of its scope. Throws Cancelled if it is stopped while it waits.
  class ROWTIDE_THREAD_SAFETY(scoped_lockable) Holder {
   public:
    Holder(Turn& turn, Stop stop) ACQUIRE(turn) : turn_(turn) { turn.take(stop); }
    Holder(const Holder&) = delete;
    Holder& operator=(const Holder&) = delete;
    ~Holder() RELEASE() { turn_.give_back(); }

   private:
    Turn& turn_;
  };

 private:
  void take(Stop stop) ACQUIRE();
  void give_back() RELEASE();

  Mutex mutex_;
  ConditionVariable given_back_;
  bool is_taken_ GUARDED_BY(mutex_) = false;
};

// Finds a cluster's nodes and keeps one connection to each that it uses. It connects when first
// asked, and again after a failure. Safe to call from several threads.
class Cluster {
 public:
  using TransportFactory =
      std::function<std::unique_ptr<Transport>(const std::optional<TlsOptions>&)>;

  explicit Cluster(ClusterOptions options, TransportFactory make = make_transport)
      : options_(std::move(options)), make_transport_(std::move(make)) {}

  const ClusterOptions& options() const { return options_; }
  Version version(Stop stop);
  // The topology and the rings are cached, and read again once they are half a minute old.
  std::shared_ptr<const Topology> topology(Stop stop);
  std::shared_ptr<const Ring> ring(const std::string& keyspace, Stop stop);
  Catalog catalog(Stop stop);

  // Connects to a node of the local datacenter, the same one for as long as it answers.
  std::shared_ptr<const Connection> connection(Stop stop);
  // Rotates among the local replicas of `token`, and falls back to any local node.
  std::shared_ptr<const Connection> connection(const Ring& ring, std::optional<Token> token,
                                               Stop stop);
  // Tries to connect to a node, and returns the failure. Nodes that this client would never use,
  // such as those of other datacenters, are not tried.
  std::optional<Failure> probe(const Node& node, Stop stop);

  // Runs DDL, one statement at a time, and waits until the local nodes that answer agree on the
  // schema. Nodes of different releases may never do so, and are waited for only ten seconds.
  void change_schema(const std::string& statement, Stop stop);

 private:
  struct Link {
    Turn turn;  // Held while connecting.
    std::shared_ptr<const Connection> connection GUARDED_BY(turn);
    // After a failure, other nodes are tried first until this time.
    Clock::time_point backs_off_until GUARDED_BY(turn);
  };

  // What connect() does about a node that failed a moment ago. With `skip` it returns null.
  enum class IfBackingOff : std::uint8_t { skip, connect };

  std::shared_ptr<const Connection> first_to_answer(std::span<const Address> addresses, Stop stop);
  std::shared_ptr<const Connection> connect(const Address& address, IfBackingOff if_backing_off,
                                            Stop stop);
  std::shared_ptr<const Connection> open(const Address& address, Stop stop);
  std::vector<Address> coordinators(const Topology& known) const;
  bool uses(const Node& node, const Topology& known) const;
  bool agrees_on_schema(Stop stop);

  const ClusterOptions options_;
  const TransportFactory make_transport_;
  // Set by the first discovery, which comes before any other use.
  std::unique_ptr<Transport> transport_;
  std::atomic<Version> version_ = options_.version.value_or(Version::v4);
  std::atomic<std::size_t> rotation_ = 0;
  // These two guard no field. They let one discovery, and one schema change, run at a time.
  Turn discovery_turn_;
  Turn schema_turn_;

  Mutex mutex_;
  std::map<Address, std::shared_ptr<Link>> links_ GUARDED_BY(mutex_);
  std::shared_ptr<const Topology> topology_ GUARDED_BY(mutex_);
  Clock::time_point stale_at_ GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<const Ring>> rings_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::cql
