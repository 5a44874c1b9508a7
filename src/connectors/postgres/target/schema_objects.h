#pragma once

#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "sdk/target.h"

// Making and changing schemas, types and tables.

namespace rowtide::postgres {

// Statements that make what a target lacks, and the rights that they take.
struct Creation {
  std::vector<std::string> statements;
  std::vector<std::string> grants;
  std::vector<std::string> lacking;  // Those of `grants` that the role does not have.
};

bool type_exists(Connection& connection, const TableName& name, Stop stop);

std::string create_type(const UserType& type);
// Adds those of an enum's labels that are not `present`, each in its place.
std::vector<std::string> add_labels(const UserType& type, std::span<const std::string> present);

Creation plan_creation(Connection& connection, const TableMapping& mapping, Stop stop);

// See Target::create() and Target::alter().
void create_missing(Connection& connection, const TableMapping& mapping, Stop stop);
void alter_once(Connection& connection, const TableMapping& mapping, const Alteration& alteration,
                Stop stop);

}  // namespace rowtide::postgres
