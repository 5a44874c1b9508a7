#pragma once

#include <string>
#include <vector>

#include "clients/mysql/settings.h"
#include "clients/mysql/target/ddl.h"
#include "clients/mysql/target/statements.h"

namespace rowtide::mysql {

// With the type that Rowtide proposes.
inline MappedColumn mapped(std::string name, const Type& values, bool nullable = true) {
  return {std::move(name), values, target_type(type_for(values)), nullable};
}

inline TableMapping order_lines() {
  return {.owner = "shop/lines",
          .table = {"shop", "Line `A`"},
          .columns = {mapped("id", {.kind = Kind::int64}, false), mapped("code", {}, false),
                      mapped("note", {.length = 20}), mapped("scan", {.kind = Kind::bytes})},
          .key = {0, 1}};
}

// As the catalog shows it once Rowtide has made it.
inline CatalogTable as_made(const TableMapping& mapping, const Traits& traits) {
  CatalogTable table{.columns = columns_for(mapping, traits)};
  Index primary{.name = "PRIMARY", .is_unique = true};
  for (const std::size_t key : mapping.key) primary.columns.push_back(mapping.columns[key].name);
  std::ranges::sort(primary.columns);
  table.indexes = {primary};
  return table;
}

inline std::string creation_of(const TableMapping& mapping, const Dialect& dialect) {
  return create_statement(mapping, columns_for(mapping, dialect.traits()), dialect, "rowtide:1");
}

}  // namespace rowtide::mysql
