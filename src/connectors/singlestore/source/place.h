#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/change.h"
#include "model/table_name.h"

namespace rowtide::singlestore {

// Raw bytes, one offset for each partition. An empty one means: from the partition's snapshot.
using Offsets = std::vector<std::string>;

// How far one table has been read.
struct Place {
  std::string database_id;  // Of the log that the offsets belong to.
  Offsets offsets;          // Empty until reading has begun.
  // The partitions that have delivered a part of a transaction, beyond their offset.
  std::vector<std::uint32_t> midway;
  // A lower bound on the table's rows at this place. A count below it reveals a TRUNCATE.
  std::uint64_t least_rows = 0;

  bool operator==(const Place&) const = default;
};

using Places = std::map<TableName, Place>;

// A stored format, described in docs/formats.md.
Position to_position(const Places& places);
// Throws Gap for a position of any other kind.
Places to_places(const Position& position);

// To and from the form of the setting `offsets`. parse_offsets() throws Error.
Offsets parse_offsets(std::string_view typed);
std::string format_offsets(const Offsets& offsets);

std::string in_hex(std::string_view bytes);

}  // namespace rowtide::singlestore
