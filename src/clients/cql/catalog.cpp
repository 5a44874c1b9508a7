#include "clients/cql/catalog.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>
#include <tuple>

#include "clients/cql/wire.h"

namespace rowtide::cql {
namespace {

using ReplicationOptions = std::map<std::string, std::string>;

ReplicationOptions options_in_map(Cell map) {
  ReplicationOptions options;
  const std::vector<std::string_view> parts = elements_of(map);
  for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
    options.emplace(parts[at], parts[at + 1]);
  }
  return options;
}

// {"east":"3","west":"2"}
ReplicationOptions options_in_json(std::string_view strategy, std::string_view json) {
  ReplicationOptions options{{"class", std::string(strategy)}};
  const std::vector<std::string> parts = absl::StrSplit(std::string(json), '"');
  for (std::size_t at = 1; at + 2 < parts.size(); at += 4)
    options.emplace(parts[at], parts[at + 2]);
  return options;
}

Replication replication_of(ReplicationOptions options) {
  const bool is_simple = options["class"].ends_with("SimpleStrategy");
  if (!is_simple && !options["class"].ends_with("NetworkTopologyStrategy")) return {};
  options.erase("class");
  Replication replication;
  for (const auto& [name, factor] : options) {
    std::from_chars(factor.data(), factor.data() + factor.size(),
                    replication[is_simple ? anywhere : name]);
  }
  return replication;
}

std::int32_t int_or_zero(Cell cell) {
  return cell.has_value() ? Cursor(cell.value()).number<std::int32_t>() : 0;
}

ColumnSchema::Role role_named(std::string_view kind) {
  using enum ColumnSchema::Role;
  if (kind == "partition_key") return partition_key;
  if (kind.starts_with("clustering")) return clustering;
  return kind == "static" ? shared_by_partition : regular;
}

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

// Each row has data_center, rack, tokens, the address for other nodes, the address for clients, and
// from Cassandra 4.0 the port for clients.
Rows read_peers(const Connection& connection, Release release, Stop stop) {
  const std::string select = "SELECT data_center, rack, tokens, peer, ";
  try {
    if (release >= Release{4, 0}) {
      return connection.select(select + "native_address, native_port FROM system.peers_v2", 6, {},
                               stop);
    }
  } catch (const Failure& failure) {
    // Some compatible products report release 4 but have no system.peers_v2.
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

Replication Catalog::replication(std::string_view keyspace, Stop stop) const {
  const std::string select =
      is_legacy_ ? "SELECT strategy_class, strategy_options FROM system.schema_keyspaces"
                 : "SELECT keyspace_name, replication FROM system_schema.keyspaces";
  const Rows rows = connection_->select(select + " WHERE keyspace_name = ?", 2, {keyspace}, stop);
  if (rows.empty()) throw Failure(Fault::unknown_keyspace, std::string(keyspace));
  return replication_of(is_legacy_ ? options_in_json(rows[0][0].value(), rows[0][1].value())
                                   : options_in_map(rows[0][1]));
}

std::vector<std::string> Catalog::table_names(std::string_view keyspace, Stop stop) const {
  const std::string select = is_legacy_
                                 ? "SELECT columnfamily_name FROM system.schema_columnfamilies"
                                 : "SELECT table_name FROM system_schema.tables";
  const Rows rows = connection_->select(select + " WHERE keyspace_name = ?", 1, {keyspace}, stop);
  std::vector<std::string> names;
  for (const Row row : rows) names.emplace_back(row[0].value());
  return names;
}

std::optional<TableDefinition> Catalog::table(std::string_view keyspace, std::string_view name,
                                              Stop stop) const {
  const std::string where = is_legacy_ ? " WHERE keyspace_name = ? AND columnfamily_name = ?"
                                       : " WHERE keyspace_name = ? AND table_name = ?";
  const std::string of_table =
      is_legacy_ ? "SELECT cf_id, comment, default_time_to_live FROM system.schema_columnfamilies"
                 : "SELECT id, comment, default_time_to_live FROM system_schema.tables";
  const std::string of_columns =
      is_legacy_ ? "SELECT column_name, validator, type, component_index FROM system.schema_columns"
                 : "SELECT column_name, type, kind, position FROM system_schema.columns";
  const Rows found = connection_->select(of_table + where, 3, {keyspace, name}, stop);
  if (found.empty()) return std::nullopt;

  TableDefinition table{std::string(found[0][0].value()), std::string(found[0][1].value()),
                        int_or_zero(found[0][2])};
  for (const Row row : connection_->select(of_columns + where, 4, {keyspace, name}, stop)) {
    table.columns.push_back(
        {.name = std::string(row[0].value()),
         .type = is_legacy_ ? type_of_validator(row[1].value()) : std::string(row[1].value()),
         .role = role_named(row[2].value()),
         .position = int_or_zero(row[3])});
  }
  if (table.columns.empty()) return std::nullopt;  // It was dropped between the two queries.
  std::ranges::sort(table.columns, {}, [](const ColumnSchema& column) {
    return std::tie(column.role, column.position, column.name);
  });
  if (is_legacy_) return table;

  const std::string of_dropped = "SELECT column_name, type FROM system_schema.dropped_columns";
  for (const Row row : connection_->select(of_dropped + where, 2, {keyspace, name}, stop)) {
    table.dropped_columns.push_back({std::string(row[0].value()), std::string(row[1].value())});
  }
  return table;
}

bool Catalog::has_dependents(std::string_view keyspace, std::string_view name, Stop stop) const {
  // Each query returns the name of a base table, and that of an index or view on it.
  const auto lists_it = [&](const std::string& select) {
    for (const Row row :
         connection_->select(select + " WHERE keyspace_name = ?", 2, {keyspace}, stop)) {
      if (row[0].value() == name && row[1].has_value()) return true;
    }
    return false;
  };
  if (is_legacy_)
    return lists_it("SELECT columnfamily_name, index_name FROM system.schema_columns");
  return lists_it("SELECT table_name, index_name FROM system_schema.indexes") ||
         lists_it("SELECT base_table_name, view_name FROM system_schema.views");
}

std::string type_of_validator(std::string_view validator) {
  std::string type =
      absl::StrReplaceAll(std::string(validator), {{"org.apache.cassandra.db.marshal.", ""},
                                                   {"(", "<"},
                                                   {")", ">"},
                                                   {"AsciiType", "ascii"},
                                                   {"BooleanType", "boolean"},
                                                   {"BytesType", "blob"},
                                                   {"ByteType", "tinyint"},
                                                   {"DecimalType", "decimal"},
                                                   {"DoubleType", "double"},
                                                   {"FloatType", "float"},
                                                   {"FrozenType", "frozen"},
                                                   {"InetAddressType", "inet"},
                                                   {"Int32Type", "int"},
                                                   {"IntegerType", "varint"},
                                                   {"ListType", "list"},
                                                   {"LongType", "bigint"},
                                                   {"ShortType", "smallint"},
                                                   {"SimpleDateType", "date"},
                                                   {"TimestampType", "timestamp"},
                                                   {"TimeType", "time"},
                                                   {"TimeUUIDType", "timeuuid"},
                                                   {"UTF8Type", "text"},
                                                   {"UUIDType", "uuid"}});
  // ReversedType only says that a clustering column is in descending order.
  constexpr std::string_view reversed = "ReversedType<";
  if (!type.starts_with(reversed)) return type;
  return type.substr(reversed.size(), type.size() - reversed.size() - 1);
}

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
