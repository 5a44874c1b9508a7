#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clients/cql/connection.h"
#include "clients/cql/ring.h"

namespace rowtide::cql {

// Major and minor: {5, 0}.
using Release = std::pair<int, int>;

// The cluster as one node sees it.
struct Topology {
  // The node that was asked comes first, under the address by which it was reached.
  std::vector<Node> nodes;
  Release release;
  std::string datacenter;  // The datacenter whose nodes get the requests.
};

// Throws unless the cluster has `datacenter`, or that is empty and the cluster has just one.
Topology read_topology(const Connection& connection, const std::string& datacenter, Stop stop);

// The ids of all nodes. A node keeps its id along with its data, even if its address changes.
std::set<std::string> read_host_ids(const Connection& connection, Stop stop);

// The node's schema version, which is the same on all nodes once a change has reached them.
std::string read_schema_version(const Connection& connection, Stop stop);

// Writes 4 or 16 bytes as an IP address. Empty for any other size.
std::string address_text(std::string_view bytes);

struct ColumnSchema {
  // In the order in which TableDefinition::columns is sorted.
  enum class Role : std::uint8_t { partition_key, clustering, regular, shared_by_partition };

  std::string name;
  std::string type;  // In CQL's syntax: frozen<list<int>>.
  Role role = Role::regular;
  int position = 0;  // Within the partition key, or among the clustering columns.
};

// A table as the schema tables describe it.
struct TableDefinition {
  std::string id;  // 16 bytes, which change when the table is dropped and made again.
  std::string comment;
  std::int32_t seconds_to_live = 0;   // The default time to live of values. 0 means for ever.
  std::vector<ColumnSchema> columns;  // The primary key first, in its order.
  // From Cassandra 3.0, a dropped column can be added again only with its old type.
  std::vector<ColumnSchema> dropped_columns;
};

// Reads a node's schema tables, which moved and changed in Cassandra 3.0.
class Catalog {
 public:
  Catalog(std::shared_ptr<const Connection> connection, Release release)
      : connection_(std::move(connection)), is_legacy_(release < Release{3, 0}) {}

  // Throws Fault::unknown_keyspace.
  Replication replication(std::string_view keyspace, Stop stop) const;
  std::vector<std::string> table_names(std::string_view keyspace, Stop stop) const;
  std::optional<TableDefinition> table(std::string_view keyspace, std::string_view name,
                                       Stop stop) const;
  // Whether the table has an index or a materialized view.
  bool has_dependents(std::string_view keyspace, std::string_view name, Stop stop) const;

 private:
  std::shared_ptr<const Connection> connection_;
  bool is_legacy_;
};

// The CQL for a type as Cassandra 2 records it: org.apache.cassandra.db.marshal.Int32Type.
std::string type_of_validator(std::string_view validator);

}  // namespace rowtide::cql
