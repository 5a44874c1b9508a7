#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "model/table_name.h"
#include "sdk/table_mapping.h"

namespace rowtide::sql {

// A column as statements about rows see it. Values reach the server as text.
struct Column {
  std::string name;
  // The type that a value is cast to. It has no length, because a cast cuts a long value silently
  // where storing it raises an error.
  std::string cast;
  // What stands between the column and a value to test that they are equal.
  std::string equals = "=";
};

// A table as statements about rows see it.
struct Table {
  TableName name;
  std::vector<Column> columns;
  std::vector<std::size_t> key;  // Indexes into `columns`.
  bool omits_children = false;   // Statements leave out the rows of tables that inherit from it.
};

// How one system writes names and text.
class Quoting {
 public:
  virtual ~Quoting() = default;

  virtual std::string identifier(std::string_view name) const = 0;
  virtual std::string literal(std::string_view text) const = 0;

  std::string qualified(const TableName& name) const {
    if (name.schema.empty()) return identifier(name.name);
    return identifier(name.schema) + '.' + identifier(name.name);
  }
};

// The other ways in which one system's SQL differs, for a system whose statements take rows as
// parameters.
class Dialect : public Quoting {
 public:
  // A statement's text parameter. The first is number 1.
  virtual std::string parameter(std::size_t number) const = 0;
  // A batch of rows in a FROM clause, named s, with the text columns c1 to c<width>.
  virtual std::string staged_rows(std::size_t width) const = 0;
  // A table in a FROM clause.
  virtual std::string own_rows(const Table& table) const = 0;
  // Follows an INSERT's column list, so that the given values win over generated ones.
  virtual std::string_view insert_option() const = 0;
  // Ends an INSERT, so that it replaces a row with the same key.
  virtual std::string on_duplicate_key(const Table& table) const = 0;
  // The clause of ALTER TABLE that gives a column another type.
  virtual std::string retype(std::string_view column, const TargetType& type) const = 0;
};

}  // namespace rowtide::sql
