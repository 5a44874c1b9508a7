#include "clients/cql/cluster.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/problem.h"

namespace rowtide::cql {
namespace {

using namespace std::chrono_literals;

void add_new(std::vector<Address>& addresses, const Address& address) {
  if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
}

void rotate_by(std::vector<Address>& addresses, std::size_t turns) {
  if (addresses.empty()) return;
  const auto first = static_cast<std::ptrdiff_t>(turns % addresses.size());
  std::ranges::rotate(addresses, addresses.begin() + first);
}

}  // namespace

void Turn::take(Stop stop) {
  Lock lock(mutex_);
  const auto is_free = [this]() REQUIRES(mutex_) { return !is_taken_; };
  if (is_taken_ && !given_back_.wait(lock, stop, is_free)) throw Cancelled{};
  is_taken_ = true;
}

void Turn::give_back() {
  const Lock lock(mutex_);
  is_taken_ = false;
  given_back_.notify_one();
}

Version Cluster::version(Stop stop) {
  topology(stop);
  return version_;
}

std::shared_ptr<const Topology> Cluster::topology(Stop stop) {
  const Turn::Holder turn(discovery_turn_, stop);
  std::vector<Address> candidates;
  {
    const Lock lock(mutex_);
    if (topology_ && Clock::now() < stale_at_) return topology_;
    if (topology_) candidates = coordinators(*topology_);
  }
  for (const Address& contact : options_.contacts) add_new(candidates, contact);
  if (!transport_) transport_ = make_transport_(options_.tls);
  const auto found = std::make_shared<const Topology>(
      read_topology(*first_to_answer(candidates, stop), options_.datacenter, stop));

  const std::vector<Address> used = coordinators(*found);
  const Lock lock(mutex_);
  std::erase_if(links_,
                [&](const auto& link) { return std::ranges::count(used, link.first) == 0; });
  rings_.clear();
  stale_at_ = Clock::now() + 30s;
  return topology_ = found;
}

std::shared_ptr<const Ring> Cluster::ring(const std::string& keyspace, Stop stop) {
  const auto known = topology(stop);
  {
    const Lock lock(mutex_);
    if (const auto found = rings_.find(keyspace); found != rings_.end()) return found->second;
  }
  const auto made =
      std::make_shared<const Ring>(known->nodes, catalog(stop).replication(keyspace, stop));
  const Lock lock(mutex_);
  return rings_[keyspace] = made;
}

Catalog Cluster::catalog(Stop stop) { return {connection(stop), topology(stop)->release}; }

std::shared_ptr<const Connection> Cluster::connection(Stop stop) {
  return first_to_answer(coordinators(*topology(stop)), stop);
}

std::shared_ptr<const Connection> Cluster::connection(const Ring& ring, std::optional<Token> token,
                                                      Stop stop) {
  const auto known = topology(stop);
  const std::size_t turns = rotation_++;
  if (token) {
    const std::span<const std::size_t> replicas = ring.replicas(ring.group_of(*token));
    std::vector<Address> local;
    for (const std::size_t index : replicas) {
      if (uses(ring.nodes()[index], *known)) local.push_back(ring.nodes()[index].address);
    }
    rotate_by(local, turns);
    for (const Address& address : local) {
      try {
        if (auto open = connect(address, IfBackingOff::skip, stop)) return open;
      } catch (const Failure&) {
        continue;  // The node is tried again below if no other answers.
      }
    }
  }
  std::vector<Address> others = coordinators(*known);
  rotate_by(others, turns);
  return first_to_answer(others, stop);
}

std::optional<Failure> Cluster::probe(const Node& node, Stop stop) {
  if (!uses(node, *topology(stop))) return std::nullopt;
  try {
    connect(node.address, IfBackingOff::connect, stop);
    return std::nullopt;
  } catch (const Failure& failure) {
    return failure;
  }
}

void Cluster::change_schema(const std::string& statement, Stop stop) {
  const Turn::Holder turn(schema_turn_, stop);
  connection(stop)->run(statement, {}, stop);
  const auto deadline = Clock::now() + 10s;
  while (!agrees_on_schema(stop) && Clock::now() < deadline) sleep_for(50ms, stop);
}

bool Cluster::agrees_on_schema(Stop stop) {
  std::set<std::string> versions;
  for (const Address& address : coordinators(*topology(stop))) {
    try {
      if (const auto open = connect(address, IfBackingOff::skip, stop)) {
        versions.insert(read_schema_version(*open, stop));
      }
    } catch (const Failure&) {
      continue;  // A node that is down fetches the schema when it comes back.
    }
  }
  return versions.size() <= 1;
}

std::shared_ptr<const Connection> Cluster::first_to_answer(std::span<const Address> addresses,
                                                           Stop stop) {
  std::optional<Failure> most_telling;
  std::vector<Address> queue(addresses.begin(), addresses.end());
  for (std::size_t index = 0; index < queue.size(); ++index) {
    const Address address = queue[index];
    const auto if_backing_off =
        index < addresses.size() ? IfBackingOff::skip : IfBackingOff::connect;
    try {
      if (auto open = connect(address, if_backing_off, stop)) return open;
      queue.push_back(address);
    } catch (const Failure& failure) {
      if (!most_telling || failure.fault() != Fault::cannot_connect) most_telling = failure;
    }
  }
  const Lock lock(mutex_);
  stale_at_ = {};  // The nodes may have moved.
  throw most_telling.value_or(Failure(Fault::cannot_connect, "No host is given."));
}

std::shared_ptr<const Connection> Cluster::connect(const Address& address,
                                                   IfBackingOff if_backing_off, Stop stop) {
  std::shared_ptr<Link> link;
  {
    const Lock lock(mutex_);
    std::shared_ptr<Link>& entry = links_[address];
    if (!entry) entry = std::make_shared<Link>();
    link = entry;
  }
  const Turn::Holder turn(link->turn, stop);
  if (link->connection && link->connection->channel().is_open()) return link->connection;
  const auto began = Clock::now();
  if (if_backing_off == IfBackingOff::skip && began < link->backs_off_until) return nullptr;
  try {
    return link->connection = open(address, stop);
  } catch (const Failure&) {
    // The back-off grows with the time that the failure took, so that a node which never answers
    // costs at most a tenth of the client's time.
    link->backs_off_until = Clock::now() + 1s + 9 * (Clock::now() - began);
    throw;
  }
}

std::shared_ptr<const Connection> Cluster::open(const Address& address, Stop stop) {
  try {
    return std::make_shared<const Connection>(*transport_, address, version_, options_, stop);
  } catch (const Failure& failure) {
    // Only the first discovery falls back to version 3. Later, requests already rely on the
    // version.
    const Lock lock(mutex_);
    if (failure.fault() != Fault::protocol || options_.version || topology_) throw;
    version_ = Version::v3;
  }
  return std::make_shared<const Connection>(*transport_, address, version_, options_, stop);
}

std::vector<Address> Cluster::coordinators(const Topology& known) const {
  if (!options_.discovers_nodes) return options_.contacts;
  std::vector<Address> addresses;
  for (const Node& node : known.nodes) {
    if (uses(node, known)) addresses.push_back(node.address);
  }
  return addresses;
}

bool Cluster::uses(const Node& node, const Topology& known) const {
  return options_.discovers_nodes && node.datacenter == known.datacenter;
}

}  // namespace rowtide::cql
