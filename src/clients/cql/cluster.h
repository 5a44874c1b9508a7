#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "clients/cql/catalog.h"
#include "clients/cql/inbox.h"

namespace rowtide::cql {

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
  // These two are read again once they are half a minute old.
  std::shared_ptr<const Topology> topology(Stop stop);
  std::shared_ptr<const Ring> ring(const std::string& keyspace, Stop stop);
  Catalog catalog(Stop stop);

  // To a node of the local datacenter, the same one for as long as it answers.
  std::shared_ptr<const Connection> connection(Stop stop);
  // To the local replicas of `token` in turn, or failing those to any local node.
  std::shared_ptr<const Connection> connection(const Ring& ring, std::optional<Token> token,
                                               Stop stop);
  // Why a node cannot be used. Nothing if it can, or is not one that this client would use.
  std::optional<Failure> probe(const Node& node, Stop stop);

  // Runs DDL, one statement at a time, and waits until the local nodes that answer agree on the
  // schema. Nodes of different releases may never do so, and are waited for only ten seconds.
  void change_schema(const std::string& statement, Stop stop);

 private:
  struct Link {
    std::timed_mutex turn;  // To connect.
    std::shared_ptr<const Connection> connection;
    Clock::time_point rests_until;  // After a failure, others are tried first.
  };

  enum class IfResting : std::uint8_t { skip, connect };

  std::shared_ptr<const Connection> first_to_answer(std::span<const Address> addresses, Stop stop);
  std::shared_ptr<const Connection> connect(const Address& address, IfResting if_resting,
                                            Stop stop);
  std::shared_ptr<const Connection> open(const Address& address, Stop stop);
  std::vector<Address> coordinators(const Topology& known) const;
  bool uses(const Node& node, const Topology& known) const;
  bool agrees_on_schema(Stop stop);

  const ClusterOptions options_;
  const TransportFactory make_transport_;
  std::unique_ptr<Transport> transport_;  // Made by the first discovery.
  std::atomic<Version> version_ = options_.version.value_or(Version::v4);
  std::atomic<std::size_t> rotation_ = 0;
  std::timed_mutex discovery_turn_;
  std::timed_mutex schema_turn_;

  std::mutex mutex_;
  std::map<Address, std::shared_ptr<Link>> links_;
  std::shared_ptr<const Topology> topology_;
  Clock::time_point stale_at_;
  std::map<std::string, std::shared_ptr<const Ring>> rings_;
};

}  // namespace rowtide::cql
