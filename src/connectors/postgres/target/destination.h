#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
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
};

Strategy strategy_for(Connection& connection, const Relation& relation, const TableMapping& mapping,
                      Stop stop);

struct ForeignKeys {
  bool any = false;  // From the table or to it.
  bool incoming = false;
};

ForeignKeys read_foreign_keys(Connection& connection, const Relation& relation, Stop stop);

// Whether writing to the table calls a user's functions, as in a trigger or a constraint.
bool calls_user_functions(Connection& connection, const Relation& relation, Stop stop);

// The triggers that can change a row on its way in.
std::vector<std::string> read_rewriting_triggers(Connection& connection, const Relation& relation,
                                                 bool as_replica, Stop stop);

// The columns that can be written and are not among those of `table`. It locks the table against
// alterations until the open transaction ends.
std::vector<std::string> read_unmapped_columns(Connection& connection, const sql::Table& table,
                                               Stop stop);

// Switches off foreign keys, and ordinary triggers, until the transaction ends.
inline constexpr const char* act_as_replica = "SET LOCAL session_replication_role = replica";

// A mapping bound to the table that exists for it.
struct Destination {
  Relation relation;
  sql::Table table;
  std::vector<Type> types;  // One for each of `table.columns`.
};

// Throws Error if the table or one of the mapped columns is missing.
Destination read_destination(Connection& connection, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::postgres
