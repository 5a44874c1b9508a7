#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/part.h"
#include "model/table_name.h"
#include "model/type.h"

namespace rowtide {

// A source column, by exact names.
struct ColumnName {
  TableName table;
  std::string column;

  bool operator==(const ColumnName&) const = default;
};

struct Column {
  int id = 0;  // Survives a rename and is never reused within the table.
  std::string name;
  Type type;
  bool nullable = true;
  // Computed by the source. The log may leave its values out.
  bool generated = false;
  // Adding it gave the rows of that time a value other than NULL, with nothing logged.
  bool backfilled = false;
  std::optional<std::string> backfill;  // That value, if it was the same for all and is known.
  // How the log names its type: equal to LayoutColumn::type_tag until the type changes.
  std::string type_tag;
  std::optional<std::string> default_value;  // If it is a constant: its canonical text.
  bool computes_default = false;             // A function gives it, as for a serial.
  // Its type is a guess from a sample, so it may hold strays (model/stray.h).
  bool inferred = false;
  // The source's encoding, if that lets it hold bytes with no UTF-8 form. Those come as strays.
  std::string encoding;
  // Differs once the column has been altered, as a rewrite that changes its values must do.
  std::string revision;
  // Differs once a label of its type has been renamed, even back. Empty if it has no labels.
  std::string label_revision;

  bool operator==(const Column&) const = default;
};

// Opaque marks by which a poll of the catalog notices what the log is silent about.
struct Revision {
  // Differs when another table has taken the name. Column ids mean something only within it.
  std::string identity;
  // Differs when rows may have come or gone unlogged. It counts only where one of the two looks has
  // no `parts`, which tell more.
  std::string lineage;
  // A rewrite may have changed values when both of these differ. Either alone is harmless.
  std::string storage;
  std::string definition;
  // Differs when a unique key has been made again, so that rows may have shared it for a while.
  std::string keys;
  // The table itself comes first. Empty for a source that does not tell.
  std::vector<Part> parts;

  bool operator==(const Revision&) const = default;
};

// A source table.
struct TableSchema {
  TableName name;
  std::vector<Column> columns;
  // The columns that best identify a row in the log. Empty if the table has no such key.
  std::vector<std::string> key;
  // Every set of NOT NULL columns that the source keeps unique after each single row change.
  std::vector<std::vector<std::string>> unique_keys;
  Revision revision;
  std::uint64_t estimated_rows = 0;
  // If not, Column::id follows from the name, and a rename looks like a drop and an add.
  bool tracks_renames = true;
  // Its TargetTable::identity, on a system where that is not the revision's.
  std::string identity_as_target;
  std::string server;  // See TargetTable::server.
  // Each row is a document with fields of its own. The catalog and the log then have two columns,
  // the key and the whole document in the system's own bytes. See Source::infer_columns().
  bool holds_documents = false;
  // The log then has each partition's rows in that partition's own order of columns.
  bool is_partitioned = false;

  // Equal but for the estimate.
  bool same_as(const TableSchema& other) const;

  // Null if there is none.
  const Column* column(std::string_view column_name) const;
  const Column* column(int id) const;
  const Part* part(std::string_view id) const;
};

}  // namespace rowtide
