#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sdk/sql/dialect.h"
#include "sdk/target.h"

// The statements that every SQL connector needs. None ends in a semicolon.

namespace rowtide::sql {

// What a system adds to CREATE TABLE.
struct TableOptions {
  std::string kind = "TABLE";     // Between CREATE and the name.
  std::vector<std::string> keys;  // After the primary key.
  std::string suffix;             // After the closing bracket.
};

// A mapping with no key gives a table with no primary key.
std::string create_table(const Quoting& quoting, const TableMapping& mapping,
                         const TableOptions& options = {});
std::string alter_table(const Dialect& dialect, const TableName& table,
                        const Alteration& alteration);

// Where a statement finds its rows or keys.
enum class Input : std::uint8_t {
  one_row,  // One parameter for each cell.
  staged,   // Dialect::staged_rows().
};

// "a", "b"
std::string column_names(const Dialect& dialect, const Table& table);
std::string key_names(const Dialect& dialect, const Table& table);

std::string insert(const Dialect& dialect, const Table& table, Input input);
std::string upsert(const Dialect& dialect, const Table& table, Input input);
// Leaves out the staged rows whose keys the table has.
std::string insert_missing(const Dialect& dialect, const Table& table);
// Leaves out the rows that the table lacks. The table has columns beside its key.
std::string update_from_staged(const Dialect& dialect, const Table& table);
std::string delete_by_key(const Dialect& dialect, const Table& table, Input input);
// Deletes the rows with the staged keys, each of which has one more cell after it. Returns that
// cell and these columns of each row.
std::string take_out(const Dialect& dialect, const Table& table,
                     std::span<const std::string> columns);
// Each row whose key is among the staged keys, once.
std::string select_by_key(const Dialect& dialect, const Table& table);

// "FROM table", narrowed to the rows that hold these constants.
std::string from_scope(const Dialect& dialect, const Table& table,
                       std::span<const TableMapping::Constant> scope);

// The same table with its key columns alone.
Table key_columns(const Table& table);

}  // namespace rowtide::sql
