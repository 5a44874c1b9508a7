#pragma once

#include <span>
#include <string>
#include <vector>

#include "clients/pg/connection.h"
#include "sdk/target_catalog.h"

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

Creation plan_creation(Connection& connection, const TableMapping& mapping, bool table_exists,
                       Stop stop);

// See TargetCatalog::create() and SchemaEditor::alter().
void create_missing(Connection& connection, const TableMapping& mapping, Stop stop);
void alter_once(Connection& connection, const TableMapping& mapping, const Alteration& alteration,
                Stop stop);

// The statements that an Alteration usually takes, to show to people. They need one transaction.
std::vector<std::string> usual_statements(const TableMapping& mapping,
                                          const Alteration& alteration);

}  // namespace rowtide::postgres
