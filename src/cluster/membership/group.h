#pragma once

#include <string>
#include <thread>

#include "cluster/membership/lease.h"
#include "state/journal/kafka/client.h"

namespace rowtide::cluster {

// Makes the topic of the shares, if need be. Returns the brokers' id. Throws Error.
std::string prepare_brokers(const Endpoint& brokers, const std::string& cluster_id, Stop stop);

// A hub's membership of the consumer group, until it is destroyed. It tells the lease which shares
// the hub has. The topic has no records: only the assignment of its partitions matters.
class Group {
 public:
  Group(const Endpoint& brokers, Lease& lease);
  ~Group();
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

 private:
  void follow(Stop stop);
  void leave();

  Lease& lease_;
  JournalClient client_;
  std::jthread follower_;
};

}  // namespace rowtide::cluster
