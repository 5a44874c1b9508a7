#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/rows.h"
#include "sdk/sql/dialect.h"
#include "sdk/target_catalog.h"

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

// The same, given the system's own way to write the test for one constant.
std::string from_scope(const std::string& table, std::span<const TableMapping::Constant> scope,
                       const std::function<std::string(const TableMapping::Constant&)>& test);

// The names of a mapping's key columns: "a", "b"
std::string quoted_key(const Quoting& quoting, const TableMapping& mapping);
// A condition that holds for a row with NULL in any column of the mapping's key.
std::string key_has_null(const Quoting& quoting, const TableMapping& mapping);
// The indexes of a table's `width` columns that are not in `key`.
std::vector<std::size_t> outside_key(std::size_t width, std::span<const std::size_t> key);
// For QueryLanguage::sample.
std::string sample_query(const Quoting& quoting, const TableName& table);

// The same table with its key columns alone.
Table key_columns(const Table& table);

// Rows that one UPDATE can write, and their table with just the columns that they have values for.
struct PatchGroup {
  Table table;
  Rows rows;
};

// Groups rows by which of their cells are `unchanged`, and borrows from them. No key cell is.
std::vector<PatchGroup> group_patches(const Table& table, const Rows& rows);

}  // namespace rowtide::sql
