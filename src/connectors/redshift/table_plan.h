#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "connectors/redshift/connection.h"
#include "sdk/target_catalog.h"

namespace rowtide::redshift {

// For what the entity needs and lacks: the staging schema, its own schema and its table.
std::vector<std::string> creation_statements(Connection& connection, const Settings& settings,
                                             const TableMapping& mapping, Stop stop);

TargetPlan plan_table(Connection& connection, const Settings& settings, const TableMapping& mapping,
                      Stop stop);

// Privileges on one object.
struct Need {
  std::vector<std::string> privileges;
  std::string kind;  // DATABASE, SCHEMA or TABLE.
  TableName object;  // A database or a schema is in its `name`.

  std::string grant_to(const std::string& user) const;
  bool operator==(const Need&) const = default;
};

// What every write needs.
Need temporary_tables(const Connection& connection);
// All that it takes to make this table if it is missing, and to write to it.
std::vector<Need> needs_of(Connection& connection, const Settings& settings, const TableName& table,
                           Stop stop);

// Names the grants that the user lacks, if any.
std::optional<Problem> lacking(Connection& connection, std::span<const Need> needs, Stop stop);

}  // namespace rowtide::redshift
