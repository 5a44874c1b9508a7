#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/stop.h"
#include "model/schema.h"

namespace rowtide {

// A cheap summary of a table: which table has the name at present, and which others it is a part
// of.
struct TableOutline {
  enum class Detail : std::uint8_t { relatives, columns };

  TableName name;
  std::string identity;  // Revision::identity.
  // The identities of the tables that it inherits from, or is a partition of. Reading one of those
  // gives its rows too.
  std::vector<std::string> parents;
  // Only their ids and names are set. May be empty, unless Detail::columns was asked for.
  std::vector<Column> columns;
  // As in TableSchema.
  bool tracks_renames = true;
  bool holds_documents = false;

  bool operator==(const TableOutline&) const = default;
};

// The outline of a described table. It lists no parents.
inline TableOutline outline_of(const TableSchema& table) {
  TableOutline outline{.name = table.name,
                       .identity = table.revision.identity,
                       .tracks_renames = table.tracks_renames,
                       .holds_documents = table.holds_documents};
  for (const Column& column : table.columns) {
    outline.columns.push_back({.id = column.id, .name = column.name});
  }
  return outline;
}

// Tells which tables a source has and what they look like. It changes nothing.
class SourceCatalog {
 public:
  virtual ~SourceCatalog() = default;

  // Users' tables that can be copied. A partitioned table counts once, without its partitions.
  virtual std::vector<TableName> list_tables(Stop stop) = 0;
  // The tables of list_tables() with their sizes, in any order.
  virtual std::vector<ListedTable> browse(Stop stop) {
    std::vector<ListedTable> tables;
    for (TableName& name : list_tables(stop)) tables.push_back({std::move(name)});
    return tables;
  }

  // Leaves out the tables that do not exist. Cheap enough to poll for a thousand tables.
  virtual std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) = 0;
  // Outlines those of `tables` that exist, with their ancestors and descendants, once each. Cheap
  // enough to call before each batch.
  virtual std::vector<TableOutline> outline(std::span<const TableName> tables,
                                            TableOutline::Detail /*detail*/, Stop stop) {
    std::vector<TableOutline> outlines;
    for (const TableSchema& table : describe(tables, stop)) outlines.push_back(outline_of(table));
    return outlines;
  }

  // The type that a LayoutColumn::type_tag stands for, even if no column has that type at present.
  // Nothing if the source cannot tell.
  virtual std::optional<Type> logged_type(const std::string& /*type_tag*/, Stop /*stop*/) {
    return std::nullopt;
  }
};

}  // namespace rowtide
