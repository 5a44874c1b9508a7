#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/cql/catalog.h"
#include "connectors/cassandra/values.h"
#include "model/rows.h"
#include "sdk/table_mapping.h"

namespace rowtide::cassandra {

// The column names of a table's primary key.
struct PrimaryKey {
  std::vector<std::string> partition;
  std::vector<std::string> clustering;

  // The partition key's columns, and then the clustering columns.
  std::vector<std::string> columns() const;

  bool operator==(const PrimaryKey&) const = default;
};

// In CQL's syntax: (("a", "b"), "c")
std::string to_string(const PrimaryKey& key);

PrimaryKey key_of(const cql::TableDefinition& table);

// The key of a table that Rowtide makes. Throws Error if the entity's settings name no such key.
PrimaryKey wanted_key(const TableMapping& mapping);

// Why rows cannot go into a table with this key. It must have just the mapping's key columns, in
// any arrangement unless the entity's settings give one.
std::optional<Problem> key_mismatch(const TableMapping& mapping, const PrimaryKey& actual);

// How an entity's rows are bound to its statements: the primary key in the table's order, and then
// the other columns. A row's address is the binding of its key alone.
class TableLayout {
 public:
  struct Field {
    std::string name;
    CqlType type;
    std::size_t in_row = 0;  // Its index in a mapped row.
    std::size_t in_key = 0;  // Its index in a mapped key, if it is a key column.
  };

  enum class Nulls : std::uint8_t { write, leave_unset };

  // `key` must have the mapping's key columns, and each column's type must be one that Rowtide
  // writes.
  TableLayout(const TableMapping& mapping, PrimaryKey key);

  const TableName& table() const { return table_; }
  const PrimaryKey& key() const { return key_; }
  std::span<const Field> fields() const { return fields_; }
  std::span<const Field> key_fields() const { return fields().first(key_size_); }
  std::vector<std::string> names() const;

  // The next four replace the contents of `out`. bind_row() throws Error with Retry::without_row
  // for a value that does not fit its column.
  void bind_row(std::string& out, Row row, Nulls nulls) const;
  // A key that Cassandra cannot hold still gets a distinct address, for which is_storable() is
  // false.
  void address_of_key(std::string& out, Row key) const;
  void address_of_row(std::string& out, Row row) const;
  // From a row that was read, whose first cells are the key's.
  void address_of_stored(std::string& out, Row stored) const;

  // One cell for each key, as address_of_key() gives it.
  Rows addresses_of(const Rows& keys) const;
  static bool is_storable(std::string_view address);
  std::string describe(std::string_view address) const;
  // `binding` is a row's binding or a storable address.
  cql::Token token_of(cql::Binding binding) const;

  // Whether other entities write to the same table.
  bool is_shared() const { return !scope_.empty(); }
  bool is_in_scope(Row stored) const;

 private:
  struct Constant {
    std::size_t field = 0;
    std::string bytes;
  };

  Refusal append_field(std::string& out, std::size_t field, Cell cell) const;
  void address_of(std::string& out, Row cells, std::size_t Field::*place) const;

  TableName table_;
  PrimaryKey key_;
  std::size_t key_size_;
  std::vector<Field> fields_;
  std::vector<Constant> scope_;
};

}  // namespace rowtide::cassandra
