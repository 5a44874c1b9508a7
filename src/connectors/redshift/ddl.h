#pragma once

#include <string>
#include <vector>

#include "connectors/redshift/catalog.h"
#include "sdk/target_catalog.h"

// Statements that make and change tables. None ends in a semicolon.

namespace rowtide::redshift {

std::string create_schema(const std::string& schema);
std::string create_table(const TableMapping& mapping);
// create_table(), in one transaction with the comment that holds the signature, if there is one.
std::vector<std::string> create_signed_table(const TableMapping& mapping);
// The primary key that create_table() declares.
PrimaryKey usual_primary_key(const TableMapping& mapping);

std::string resize_column(const TableName& table, const std::string& column,
                          const ColumnType& type);

std::vector<std::string> alter_statements(const TableMapping& mapping, const Alteration& alteration,
                                          const PrimaryKey& key);
bool is_done(const Alteration& alteration, const CatalogTable& table);

}  // namespace rowtide::redshift
