#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clients/cql/request.h"
#include "clients/cql/transport.h"

namespace rowtide::cql {

// A place on the ring of Murmur3Partitioner.
using Token = std::int64_t;

// Appends the bytes that identify a partition, given its key columns' values.
void append_partition_key(std::string& out, std::span<const std::string_view> values);

Token token_of(std::string_view partition_key);

// A member of the cluster.
struct Node {
  Address address;
  std::string datacenter;
  std::string rack;
  std::vector<Token> tokens;  // Empty under any partitioner but Murmur3.
};

// A keyspace's number of replicas in each datacenter. SimpleStrategy has its one number under
// `anywhere`, and a strategy that this client does not know has none.
using Replication = std::map<std::string, std::size_t>;
inline constexpr const char* anywhere = "";

// Which nodes hold which partitions of one keyspace.
class Ring {
 public:
  // Token ranges with the same replicas form one group. If the replicas cannot be worked out, all
  // tokens are in one group with no replicas.
  using Group = std::size_t;

  struct Shortfall {
    std::size_t needed = 0;
    std::size_t alive = 0;
    std::string datacenter;  // Empty if replicas count wherever they are.
  };

  Ring(std::vector<Node> nodes, Replication replication);

  std::span<const Node> nodes() const { return nodes_; }
  Group group_of(Token token) const;
  // Indexes into nodes().
  std::span<const std::size_t> replicas(Group group) const { return groups_[group]; }

  // Finds a partition with too few live replicas for `consistency`, as seen by a client in
  // `datacenter`. `alive` has a flag for each node.
  std::optional<Shortfall> shortfall(Consistency consistency, const std::string& datacenter,
                                     const std::vector<bool>& alive) const;

 private:
  struct Range {
    Token last = 0;
    std::size_t owner = 0;
    Group group = 0;
  };

  void place(const std::string& datacenter, std::size_t factor,
             std::vector<std::vector<std::size_t>>& replicas_by_range) const;
  Replication needs(Consistency consistency, const std::string& datacenter) const;

  std::vector<Node> nodes_;
  Replication replication_;
  std::vector<Range> ranges_;  // In token order.
  std::vector<std::vector<std::size_t>> groups_;
};

}  // namespace rowtide::cql
