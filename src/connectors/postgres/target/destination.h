#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connectors/postgres/target/table_facts.h"
#include "sdk/sql/dialect.h"
#include "sdk/table_mapping.h"

namespace rowtide::postgres {

// How a put replaces the row that has its key.
enum class Strategy : std::uint8_t {
  // INSERT ... ON CONFLICT. Rows that exchange unique values are deleted and inserted instead.
  upsert,
  // Delete, then insert with the columns that are not mapped. An upsert cannot change a column that
  // is GENERATED ALWAYS AS IDENTITY.
  replace,
  // The same, one writer at a time, because no index stops two from inserting one key.
  replace_alone,
  // Update, then insert the rest, one writer at a time. No index spans a table's children, and a
  // row that is in a child should stay there.
  merge,
  // Insert only. The key is deferred, and building it later removes the rows that repeat.
  append,
  // The table has no key. A delete takes one equal row, and an insert adds one.
  multiset,
};

Strategy strategy_for(const TableFacts& facts, const TableMapping& mapping);

// Whether a unique index holds the table to one row for each of the mapping's keys.
bool has_key_index(const Relation& relation, const TableMapping& mapping);

// The columns that can be written and are not among those of `table`. It locks the table against
// alterations until the open transaction ends.
std::vector<std::string> read_unmapped_columns(Connection& connection, const sql::Table& table,
                                               Stop stop);

// A mapping bound to the table that exists for it.
struct Destination {
  FactReader::Facts facts;
  sql::Table table;
  std::vector<Type> types;  // One for each of `table.columns`.
};

// Throws Error if the table or one of the mapped columns is missing.
Destination find_destination(FactReader& reader, Connection& connection,
                             const TableMapping& mapping, Stop stop);

}  // namespace rowtide::postgres
