#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/catalog.h"
#include "clients/mysql/dialect.h"
#include "sdk/target_catalog.h"

namespace rowtide::mysql {

// The columns that Rowtide gives a table. They have the mapping's types, except that the key is
// made exact and short enough to index, and that VARCHARs become LONGTEXT until a row has room.
std::vector<CatalogColumn> columns_for(const TableMapping& mapping, const Traits& traits);

// A column outside the key.
CatalogColumn plain_column(std::string name, ColumnType type);

// varchar(20) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin
std::string type_clause(const CatalogColumn& column);

// `mapping` gives the name, key and settings. An empty comment is left out.
std::string create_statement(TableMapping mapping, const std::vector<CatalogColumn>& columns,
                             const Dialect& dialect, std::string_view comment);

std::string create_database(const std::string& name);

// The statements that `table` still needs for this step. With no table, all that it usually takes.
std::vector<std::string> alter_statements(const TableMapping& mapping, const Alteration& alteration,
                                          const std::optional<CatalogTable>& table,
                                          const Traits& traits);

// Whether its primary key is on just these columns, which are none if it has no primary key.
bool is_keyed_by(const CatalogTable& table, std::span<const std::string> columns);

// Where a server cannot retype a column, a new one is filled beside it and then takes its name. If
// `column` is such a new one, this returns the name of the column that it replaces.
std::optional<std::string> replaced_by(const std::string& column);

}  // namespace rowtide::mysql
