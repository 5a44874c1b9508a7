#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/source/publication.h"
#include "model/part.h"
#include "model/schema.h"

namespace rowtide::postgres {

// The ancestors and schemas of some tables and their leaves, which decide whether a publication
// carries them. It builds the marks of Part::logged_by from OIDs and from catalog rows' xmin, since
// those never return to an earlier value.
class Hierarchy {
 public:
  // One query, which locks no table.
  Hierarchy(Connection& connection, std::span<const Relation> tables, Stop stop);

  // The tables, their leaves, and all of their partitioned ancestors.
  std::vector<Oid> tables() const;

  // `schema` has the table's columns.
  std::vector<Part> parts_of(const Relation& table, const TableSchema& schema,
                             const Publication& publication, const Publication& inserts,
                             int server_version) const;

  // Those of `tables` that have a part which the publication could carry, and does not.
  std::vector<const Relation*> uncarried(std::span<const Relation* const> tables,
                                         const Publication& publication) const;
  // Those of `reloaded` that need the publication of inserts. A publication that the user keeps may
  // carry a part with no replica identity already.
  std::vector<const Relation*> needing_inserts(std::span<const Relation* const> reloaded,
                                               const Publication& publication) const;

 private:
  struct Node {
    Oid parent = 0;          // If it is a partition.
    std::string attachment;  // Differs once it has been detached and attached again.
    Oid schema = 0;
    std::string schema_version;  // Differs once it has left its schema and come back.
    bool was_made_attached = false;
    std::string bound;
    // The first column of the parent's partition key. Empty if that is an expression, or is
    // compared by another operator class or a nondeterministic collation.
    std::string bound_column;
  };

  std::vector<std::string> marks_of(Oid table, const Publication& publication) const;

  std::map<Oid, Node> nodes_;
};

// Parses a partition's bound, as pg_get_expr() prints it, into the values that the first column of
// the partition key can have. Returns nothing if the bound gives no limit that holds under every
// collation: a hash or default partition, a range of text, or a list with NULL.
std::optional<ColumnBounds> parse_partition_bound(std::string_view bound, const Column& column);

}  // namespace rowtide::postgres
