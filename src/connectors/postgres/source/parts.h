#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/source/publication.h"

namespace rowtide::postgres {

// Where some tables and their leaves stand among partitions and schemas, which is what decides
// whether a publication carries them. Every mark is made of OIDs and of catalog rows' xmin, which
// never come back once they have changed.
class Hierarchy {
 public:
  // One query, which locks no table.
  Hierarchy(Connection& connection, std::span<const Relation> tables, Stop stop);

  // Those tables and leaves, and all that they are partitions of.
  std::vector<Oid> tables() const;

  // `schema` has the table's columns.
  std::vector<Part> parts_of(const Relation& table, const TableSchema& schema,
                             const Publication& publication, int server_version) const;

 private:
  struct Node {
    Oid parent = 0;          // If it is a partition.
    std::string attachment;  // To that parent.
    Oid schema = 0;
    std::string tenure;  // Differs once it has left its schema and come back.
    bool was_made_attached = false;
    std::string bound;
    std::string
        bound_column;  // Empty unless the parent's key begins with a column in its own order.
  };

  std::vector<std::string> marks_of(Oid table, const Publication& publication) const;

  std::map<Oid, Node> nodes_;
};

}  // namespace rowtide::postgres
