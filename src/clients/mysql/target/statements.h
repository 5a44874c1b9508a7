#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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
  append,  // The mapping has no key, so a put replaces nothing.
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

// The functions below write the statements that carry rows, and the load file. Those that take
// mapped rows throw Error, with Retry::without_row, for a value that its column cannot hold or a
// row that no statement can.

struct StatementLimit {
  std::size_t rows = 0;
  std::size_t bytes = 0;
};

// Thrown for a row that does not fit in a statement. It may yet fit in a load file.
class RowTooLarge : public Error {
 public:
  using Error::Error;
};

enum class Put : std::uint8_t { insert, upsert };

using StatementSink = std::function<void(const std::string&)>;

void put_statements(const Destination& table, const Rows& rows, Put put, StatementLimit limit,
                    const StatementSink& sink);
// Inserts rows that have one more cell, which is the values of the `unmapped` columns as SQL.
void put_back_statements(const Destination& table, std::span<const std::string> unmapped,
                         const Rows& rows, StatementLimit limit, const StatementSink& sink);
// As put_statements(), with a placeholder for each of the parameters' cells.
void prepared_puts(const Destination& table, const Rows& rows, Put put, StatementLimit limit,
                   const std::function<void(const std::string&, const Rows& parameters)>& sink);

// The updates that set the cells that are not `unchanged`. Nothing if a value does not fit its
// column, or a row does not fit a statement.
std::optional<std::vector<std::string>> patch_statements(const Destination& table, const Rows& rows,
                                                         StatementLimit limit);

// Encodes mapped keys, and leaves out those that no row can have.
Rows encode_keys(const Destination& table, const Rows& keys);
// `start`, narrowed to the rows with these encoded keys.
void keyed_statements(const Destination& table, const std::string& start, const Rows& keys,
                      StatementLimit limit, const StatementSink& sink);

// "FROM table", narrowed to the entity's rows.
std::string from_scope(const Destination& table);

// `into` is the table itself or its staging table.
std::string load_statement(const Destination& table, const TableName& into);
std::string load_file(const Destination& table, const Rows& rows);
// Upserts all that `staging` holds.
std::string merge_statement(const Destination& table, const TableName& staging);

}  // namespace rowtide::mysql
