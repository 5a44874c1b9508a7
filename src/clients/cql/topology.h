#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "clients/cql/connection.h"
#include "clients/cql/ring.h"

namespace rowtide::cql {

// Major and minor: {5, 0}.
using Release = std::pair<int, int>;

// The cluster as one node sees it.
struct Topology {
  std::vector<Node> nodes;  // That node first, under the address by which it was reached.
  Release release;
  std::string datacenter;  // The client's.
};

// Throws unless the cluster has `datacenter`, or that is empty and the cluster has just one.
Topology read_topology(const Connection& connection, const std::string& datacenter, Stop stop);

// Of all nodes, in order. A node keeps its id with its data, whatever its address.
std::set<std::string> read_host_ids(const Connection& connection, Stop stop);

// The same on all nodes once a schema change has reached them.
std::string read_schema_version(const Connection& connection, Stop stop);

// 4 or 16 bytes as an IP address is written. Empty for any other size.
std::string address_text(std::string_view bytes);

}  // namespace rowtide::cql
