#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/table_name.h"

// A table is what reading it shows, and its rows may be stored in several parts: itself, its
// partitions, and the tables that inherit from it. Parts come and go with nothing in the log.

namespace rowtide {

// The values that one column can have, in their canonical encoding. NULL is never among them.
struct ColumnBounds {
  int column = 0;                   // Column::id, unless an interface says otherwise.
  std::vector<std::string> values;  // If there are any, it is one of these and the rest is unset.
  std::optional<std::string> least;
  std::optional<std::string> end;
  bool includes_end = false;

  bool operator==(const ColumnBounds&) const = default;
};

// A row is within these bounds if it is within each. With none, every row is.
using Bounds = std::vector<ColumnBounds>;

struct Part {
  std::string id;  // No other part of any table has had it.
  TableName name;
  // Differs once the part has left its table and come back.
  std::string attachment;
  // Differs once its rows have been rewritten. Empty for a part that can hold none.
  std::string storage;
  // New storage may hide a time in which the part logged nothing. It does not if this is as it
  // was, or is empty.
  std::string rebuild;
  // A mark for each thing that makes the log carry its changes, which never comes back once it has
  // gone. So the log has missed nothing between two looks that have a mark in common.
  std::vector<std::string> logged_by;
  // It was made as an empty part of the table, is logged because the table itself is, and has not
  // been rewritten.
  bool is_logged_from_creation = false;
  Bounds bounds;  // They hold all of its rows, and may hold others.

  bool holds_rows() const { return !storage.empty(); }
  bool operator==(const Part&) const = default;
};

// Where logged changes were made. A name may have meant several tables since a lane last looked, so
// only this tells whether they are its own.
struct Provenance {
  std::string table;  // The Part::id of the table itself.
  std::string part;
  bool had_name = true;  // If not, the table was going by another name.
  // The log has just described the part again, as it does after any change of its definition.
  bool is_redefined = false;

  bool operator==(const Provenance&) const = default;
};

}  // namespace rowtide
