#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/schema.h"
#include "model/table_name.h"

namespace rowtide {

// Which table has a name at present, and which others it is a part of.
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

// With no relatives.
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

// A table for people to choose from. Its sizes are estimates, and absent where they are costly.
struct ListedTable {
  TableName name;
  std::optional<std::uint64_t> rows;
  std::optional<std::uint64_t> bytes;
};

}  // namespace rowtide
