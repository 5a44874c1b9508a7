#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/pg/connection.h"
#include "connectors/postgres/types.h"
#include "sdk/source_catalog.h"

// Tables as the system catalogs describe them, for the source and the target alike.

namespace rowtide::postgres {

// A column, as pg_attribute describes it.
struct Attribute {
  int number = 0;
  std::string name;
  TypeRef type;
  bool not_null = false;
  bool has_default = false;
  char identity = '\0';                       // 'a'lways, by 'd'efault, or none.
  char generated = '\0';                      // 's'tored, 'v'irtual, or none.
  bool fills_old_rows = false;                // Rows older than the column read its first default.
  std::optional<std::string> old_rows_value;  // That default, if all of the leaves agree on it.
  bool loose_collation = false;               // Different strings can be equal.
  std::string version;                        // Changes whenever the column is altered.
  std::string default_expression;
};

// A unique index or an exclusion constraint.
struct UniqueIndex {
  Oid oid = 0;
  std::vector<std::string> columns;
  bool primary = false;
  bool replica_identity = false;
  bool immediate = true;  // Not deferrable.
  // Valid, unique over all rows, and on bare columns under their own equality.
  bool plain = true;
};

// A table that holds rows: an ordinary table itself, one that inherits from it, or a partition at
// the bottom of its tree.
struct Leaf {
  Oid oid = 0;
  TableName name;
  bool foreign = false;
  bool logged = true;
  bool owned = false;           // By the session's role.
  char replica_identity = 'd';  // 'd'efault, 'f'ull, 'i'ndex or 'n'othing.
  Oid file = 0;
  Oid toast = 0;                    // The table for its large values, if it has one.
  bool has_truncated_file = false;  // A TRUNCATE is known to have made `file`.
  std::uint64_t estimated_rows = 0;
  std::string attachment;  // Changes when the leaf or a table above it is attached anew.
  std::vector<UniqueIndex> indexes;
};

inline std::string oid_text(const Leaf& leaf) { return std::to_string(leaf.oid); }

// What the session's role may do with a table.
struct Rights {
  bool use_schema = false;
  bool select = false;
  bool write = false;  // INSERT, UPDATE and DELETE.
  bool truncate = false;
  bool own = false;
  bool all_rows = false;  // No row security applies.
};

// An ordinary or partitioned table.
struct Relation {
  Oid oid = 0;
  TableName name;
  std::string identity;  // Of the server, the database and the table.
  bool partitioned = false;
  Rights rights;
  std::vector<Attribute> attributes;
  std::vector<UniqueIndex> indexes;
  std::vector<Leaf> leaves;

  bool has_children() const { return !partitioned && leaves.size() > 1; }
  // Null if there is none.
  const Attribute* attribute(std::string_view attribute_name) const;
};

// The OID of the table that a Relation::identity names.
Oid oid_in(std::string_view identity);

// Makes the reads that follow, up to COMMIT, see the catalog at one moment.
inline constexpr const char* begin_consistent_read =
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

// Those of `names` that are tables, once each, in the same order. Runs a fixed few queries, and
// locks no table.
std::vector<Relation> read_relations(Connection& connection, std::span<const TableName> names,
                                     Stop stop);
std::optional<Relation> read_relation(Connection& connection, const TableName& name, Stop stop);

// The names and parents of these tables and their relatives. One statement, which locks no table.
std::vector<TableOutline> read_outlines(Connection& connection, std::span<const TableName> names,
                                        TableOutline::Detail detail, Stop stop);

enum class Partitions : std::uint8_t { as_one, each };

// Users' tables, in order. A partitioned table that counts as one has the sizes of its partitions.
std::vector<TableName> read_table_names(Connection& connection, Partitions partitions, Stop stop);
std::vector<ListedTable> read_table_list(Connection& connection, Partitions partitions, Stop stop);

TypeCatalog read_types(Connection& connection, std::span<const Relation> relations, Stop stop);

// For a table that read_relation() did not find.
Problem missing_table(const TableName& name);
// For a relation that lacks Rights::all_rows.
Problem row_security_problem(Connection& connection, const Relation& relation, Stop stop);

// Whether all of `names` are among `others`.
bool is_subset(std::span<const std::string> names, std::span<const std::string> others);

}  // namespace rowtide::postgres
