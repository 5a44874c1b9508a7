#pragma once

#include <map>
#include <span>
#include <string>

#include "engine/capture/capture.h"
#include "engine/pipeline/lane_set.h"

namespace rowtide {

// Notices changes of the followed tables that the log does not show, by comparing the source's
// catalog with its state at the last poll. One thread at a time.
class CatalogPoller {
 public:
  CatalogPoller(SourceCatalog& catalog, Capture& capture, LaneSet& lanes)
      : catalog_(catalog), capture_(capture), lanes_(lanes) {}

  // Reopens the lanes of the tables that have changed, and publishes again if any has.
  void poll(Stop stop);
  // Whether the last poll found the table.
  bool has(const TableName& table) const { return seen_.contains(table); }

 private:
  // As much of a table's description as tells whether it has changed.
  struct Seen {
    std::size_t hash = 0;
    std::string revision;  // Its digest.
    std::string edits;
  };

  std::map<TableName, Seen> describe(std::span<const TableName> tables, Stop stop);

  SourceCatalog& catalog_;
  Capture& capture_;
  LaneSet& lanes_;
  std::map<TableName, Seen> seen_;
  Capture::OpenedTables opened_;  // Kept across a failed poll, until they have been compared.
};

}  // namespace rowtide
