#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "connectors/postgres/target/destination.h"

namespace rowtide::postgres {

// Deletes from a table with no key. Rows are equal if the server prints their stored values alike,
// which works for NULL and for types that have no equality, such as json.
class EqualRows {
 public:
  explicit EqualRows(const Destination& destination)
      : table_(destination.table), types_(destination.types) {}

  // Deletes one equal row for each of `rows`, in one statement, and returns how many it found.
  std::size_t remove(Connection& connection, const Rows& rows, Stop stop) const;

 private:
  std::string prefilter(const Rows& rows) const;

  sql::Table table_;
  std::vector<Type> types_;
};

}  // namespace rowtide::postgres
