#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "clients/mysql/field.h"

namespace rowtide::mysql {

// How a put replaces the row that has its key.
enum class Strategy : std::uint8_t {
  upsert,
  // Delete, then insert with the columns that are not mapped. With another unique index, an upsert
  // could change another row.
  replace,
  // The same, one writer at a time, because no index stops two from inserting one key.
  replace_alone,
};

Strategy strategy_for(const CatalogTable& table, const TableMapping& mapping);

// A mapping bound to the table that exists for it.
struct Destination {
  // Throws Error if one of the mapped columns is missing.
  Destination(const TableMapping& mapping, const CatalogTable& table, const Traits& traits);

  TableName name;
  std::vector<Field> fields;  // One for each mapped column, as are `names`.
  std::vector<std::string> names;
  std::vector<std::size_t> key;
  std::vector<TableMapping::Constant> scope;
  std::vector<Index> indexes;
  Strategy strategy;
};

// Throws Error if the table is missing.
Destination read_destination(Connection& connection, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::mysql
