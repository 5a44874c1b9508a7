#include "clients/cql/topology.h"

#include <absl/strings/str_join.h>
#include <arpa/inet.h>

#include <array>
#include <charconv>
#include <set>

#include "clients/cql/wire.h"

namespace rowtide::cql {
namespace {

// From a row that starts with data_center, rack and tokens.
Node node_of(Address address, Row row, bool has_murmur3_tokens) {
  Node node{std::move(address), std::string(row[0].value()), std::string(row[1].value())};
  if (!has_murmur3_tokens) return node;
  for (const std::string_view text : elements_of(row[2])) {
    std::from_chars(text.begin(), text.end(), node.tokens.emplace_back());
  }
  return node;
}

Release release_of(std::string_view text) {
  Release release;
  const char* dot = std::from_chars(text.begin(), text.end(), release.first).ptr;
  if (dot != text.end()) std::from_chars(dot + 1, text.end(), release.second);
  return release;
}

// data_center, rack, tokens, the address for nodes, that for clients, and from 4.0 its port.
Rows read_peers(const Connection& connection, Release release, Stop stop) {
  const std::string select = "SELECT data_center, rack, tokens, peer, ";
  try {
    if (release >= Release{4, 0}) {
      return connection.select(select + "native_address, native_port FROM system.peers_v2", 6, {},
                               stop);
    }
  } catch (const Failure& failure) {
    // Some products report a release whose tables they lack.
    if (failure.fault() != Fault::invalid && failure.fault() != Fault::internal) throw;
  }
  return connection.select(select + "rpc_address FROM system.peers", 5, {}, stop);
}

Address address_of_peer(Row row, std::uint16_t shared_port) {
  const bool listens_everywhere = row[4].value().find_first_not_of('\0') == std::string_view::npos;
  Address address{address_text(row[listens_everywhere ? 3 : 4].value()), shared_port};
  if (row.size() > 5 && row[5].has_value()) {
    address.port = static_cast<std::uint16_t>(Cursor(row[5].value()).number<std::int32_t>());
  }
  return address;
}

std::string choose_datacenter(const std::vector<Node>& nodes, const std::string& wanted) {
  std::set<std::string> names;
  for (const Node& node : nodes) names.insert(node.datacenter);
  if (wanted.empty() && names.size() == 1) return *names.begin();
  if (names.contains(wanted)) return wanted;
  throw Failure(wanted.empty() ? Fault::datacenter_needed : Fault::wrong_datacenter,
                absl::StrJoin(names, ", "));
}

Rows read_local(const Connection& connection, const std::string& columns, std::size_t width,
                Stop stop) {
  Rows rows = connection.select("SELECT " + columns + " FROM system.local WHERE key = 'local'",
                                width, {}, stop);
  if (rows.empty()) throw Failure(Fault::malformed, "The table system.local is empty.");
  return rows;
}

}  // namespace

Topology read_topology(const Connection& connection, const std::string& datacenter, Stop stop) {
  const Rows local =
      read_local(connection, "data_center, rack, tokens, partitioner, release_version", 5, stop);
  const bool is_murmur3 = local[0][3].value().ends_with("Murmur3Partitioner");
  Topology topology{.nodes = {node_of(connection.address(), local[0], is_murmur3)},
                    .release = release_of(local[0][4].value())};
  for (const Row peer : read_peers(connection, topology.release, stop)) {
    // A node that is joining or has left can have part of a row.
    if (!peer[0].has_value() || !peer[2].has_value()) continue;
    topology.nodes.push_back(
        node_of(address_of_peer(peer, connection.address().port), peer, is_murmur3));
  }
  topology.datacenter = choose_datacenter(topology.nodes, datacenter);
  return topology;
}

std::set<std::string> read_host_ids(const Connection& connection, Stop stop) {
  std::set<std::string> ids{std::string(read_local(connection, "host_id", 1, stop)[0][0].value())};
  for (const Row peer : connection.select("SELECT host_id FROM system.peers", 1, {}, stop)) {
    if (peer[0].has_value()) ids.emplace(peer[0].value());
  }
  return ids;
}

std::string read_schema_version(const Connection& connection, Stop stop) {
  return std::string(read_local(connection, "schema_version", 1, stop)[0][0].value());
}

std::string address_text(std::string_view bytes) {
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) return {};
  std::array<char, INET6_ADDRSTRLEN> text{};
  const int family = bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6;
  return inet_ntop(family, bytes.data(), text.data(), text.size());
}

}  // namespace rowtide::cql
