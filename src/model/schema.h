#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/shared.h"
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

// A column of a source table.
struct Column {
  int id = 0;  // Survives a rename and is never reused within the table.
  std::string name;
  Type type;
  bool nullable = true;
  // Computed by the source. The log may leave its values out.
  bool generated = false;
  // Adding the column gave the existing rows a value other than NULL, with nothing logged.
  bool backfilled = false;
  // The backfilled value, if it is known and the same for all rows.
  std::optional<std::string> backfill;
  // How the log names its type: equal to LayoutColumn::type_tag until the type changes.
  std::string type_tag;
  std::optional<std::string> default_value;  // The canonical text of a constant default.
  bool computes_default = false;             // A function gives the default, as for a serial.
  // The type is a guess from a sample, so values may not fit it (see model/type_mismatch.h).
  bool inferred = false;
  // The source's encoding, if it allows bytes with no UTF-8 form. Such values arrive as type
  // mismatches.
  std::string encoding;
  // Differs once the column has been altered. Any rewrite that changes its values alters it.
  std::string revision;
  // Differs once a label of its type has been renamed, even back. Empty if it has no labels.
  std::string label_revision;

  bool operator==(const Column&) const = default;
};

// Opaque values that a poll of the catalog compares, to notice changes that the log omits.
struct Revision {
  // Differs when another table has taken the name. Column ids are comparable only within one
  // identity.
  std::string identity;
  // Differs when rows may have come or gone unlogged. Used only if one of the two revisions being
  // compared has no `parts`, which tell more.
  std::string lineage;
  // A rewrite may have changed values when both of these differ. Either alone is harmless.
  std::string storage;
  std::string definition;
  // Differs when a unique key has been made again, so that rows may have shared it for a while.
  std::string keys;
  // The table itself comes first. Empty for a source that does not tell.
  SharedList<Part> parts;

  bool operator==(const Revision&) const = default;
};

// A source table.
struct TableSchema {
  TableName name;
  SharedList<Column> columns;
  // The columns that best identify a row in the log. Empty if the table has no such key.
  std::vector<std::string> key;
  // Every set of NOT NULL columns that the source keeps unique after each single row change.
  std::vector<std::vector<std::string>> unique_keys;
  Revision revision;
  std::uint64_t estimated_rows = 0;
  // If false, Column::id follows from the name, and a rename looks like a drop and an add.
  bool tracks_renames = true;
  // The table's TargetTable::identity, on a system where that differs from Revision::identity.
  std::string identity_as_target;
  std::string server;  // See TargetTable::server.
  // Each row is a document with fields of its own. The catalog and the log then have two columns,
  // the key and the whole document in the system's own bytes. See DocumentSource::infer_columns().
  bool holds_documents = false;
  // The log has each partition's rows in that partition's own order of columns.
  bool is_partitioned = false;
  // The log can carry only the inserts and truncations of some part of the table. If so, `edits`
  // differs, within seconds, once a row there has been updated or deleted.
  bool hides_edits = false;
  std::string edits;
  // The Moment::visible of this description. Empty where the source cannot tell.
  std::string seen;

  // Whether the name, columns, keys and revision are equal.
  bool same_as(const TableSchema& other) const;
  bool operator==(const TableSchema& other) const { return same_as(other); }

  // Null if there is none.
  const Column* column(std::string_view column_name) const;
  const Column* column(int id) const;
  const Part* part(std::string_view id) const;
};

// Equal, within one process, for tables that are TableSchema::same_as() each other.
std::size_t hash_of(const TableSchema& table);

std::map<TableName, TableSchema> by_table_name(std::vector<TableSchema> tables);

}  // namespace rowtide
