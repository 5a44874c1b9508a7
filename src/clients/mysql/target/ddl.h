#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "clients/mysql/catalog.h"
#include "clients/mysql/dialect.h"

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

}  // namespace rowtide::mysql
