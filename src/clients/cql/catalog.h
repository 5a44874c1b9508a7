#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cql/topology.h"

namespace rowtide::cql {

struct ColumnSchema {
  // In the order that TableSchema has them.
  enum class Role : std::uint8_t { partition_key, clustering, regular, shared_by_partition };

  std::string name;
  std::string type;  // As CQL has it: frozen<list<int>>.
  Role role = Role::regular;
  int position = 0;  // Within the partition key, or among the clustering columns.
};

struct TableSchema {
  std::string id;  // 16 bytes, which differ once it has been dropped and made again.
  std::string comment;
  std::int32_t seconds_to_live = 0;           // Of each value written. 0: for ever.
  std::vector<ColumnSchema> columns;          // The primary key first, in its order.
  std::vector<ColumnSchema> dropped_columns;  // From 3.0, a name keeps its type for good.
};

// Reads a node's schema tables, which moved and changed in Cassandra 3.0.
class Catalog {
 public:
  Catalog(std::shared_ptr<const Connection> connection, Release release)
      : connection_(std::move(connection)), is_legacy_(release < Release{3, 0}) {}

  // Throws Fault::unknown_keyspace.
  Replication replication(std::string_view keyspace, Stop stop) const;
  std::vector<std::string> table_names(std::string_view keyspace, Stop stop) const;
  std::optional<TableSchema> table(std::string_view keyspace, std::string_view name,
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
