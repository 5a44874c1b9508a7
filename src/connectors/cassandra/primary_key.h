#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/cql/catalog.h"
#include "sdk/table_mapping.h"

namespace rowtide::cassandra {

struct PrimaryKey {
  std::vector<std::string> partition;
  std::vector<std::string> clustering;

  // The partition key's first.
  std::vector<std::string> columns() const;

  bool operator==(const PrimaryKey&) const = default;
};

// As CQL has it: (("a", "b"), "c")
std::string to_string(const PrimaryKey& key);

PrimaryKey key_of(const cql::TableSchema& table);

// The key of a table that Rowtide makes. Throws Error if the entity's settings name no such key.
PrimaryKey wanted_key(const TableMapping& mapping);

// Why rows cannot go into a table with this key. It must have just the mapping's key columns, in
// any arrangement unless the entity's settings give one.
std::optional<Problem> key_mismatch(const TableMapping& mapping, const PrimaryKey& actual);

}  // namespace rowtide::cassandra
