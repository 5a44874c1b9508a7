#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/table_name.h"

// A table's rows may be stored in several parts: the table itself, its partitions, and the tables
// that inherit from it. The log says nothing when a part is attached or detached.

namespace rowtide {

// The values that one column can have, in their canonical encoding. NULL is never among them.
struct ColumnBounds {
  int column = 0;                   // Column::id, unless an interface says otherwise.
  std::vector<std::string> values;  // If not empty, the only possible values; no range is then set.
  std::optional<std::string> least;
  std::optional<std::string> end;
  bool includes_end = false;

  bool operator==(const ColumnBounds&) const = default;
};

// A row is within the bounds if each listed column is within its own. An empty list admits every
// row.
using Bounds = std::vector<ColumnBounds>;

// One place where a table's rows are stored.
struct Part {
  std::string id;  // Never reused, by any table.
  TableName name;
  // Differs once the part has left its table and come back.
  std::string attachment;
  // Differs once its rows have been rewritten. Empty for a part that can hold none.
  std::string storage;
  // A change of `storage` may mean that the part was unlogged for a while. That is ruled out if
  // `rebuild` is unchanged or empty.
  std::string rebuild;
  // An id for each thing that makes the log carry the part's changes. Ids are never reused, so the
  // log has missed nothing between two descriptions that share one.
  std::vector<std::string> logged_by;
  // The part was created empty within the table, is logged because the table itself is, and has not
  // been rewritten.
  bool is_logged_from_creation = false;
  Bounds bounds;  // All of the part's rows are within them, and other parts' rows may be.

  bool holds_rows() const { return !storage.empty(); }
  bool operator==(const Part&) const = default;
};

// The table and part in which logged changes were made. A name may have passed between tables since
// a lane last read the catalog, so only these ids tell whose changes they are.
struct Provenance {
  std::string table;  // The Part::id of the table itself.
  std::string part;
  bool had_name = true;  // False if the table had another name at the time.
  // The log has just described the part again, as it does after any change of its definition.
  bool is_redefined = false;

  bool operator==(const Provenance&) const = default;
};

}  // namespace rowtide
