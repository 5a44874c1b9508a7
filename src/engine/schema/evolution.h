#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/schema/source_change.h"
#include "mapping/mapping.h"

namespace rowtide {

// How a target table gets from the saved schema that it was written with to the mapping that is
// wanted.
//
// The steps follow from the target table as it is, so one that was taken before a crash, or by
// hand, is not taken again. Where a name passes from one column to another, a resync refills it.
struct Evolution {
  std::vector<Alteration> alterations;
  std::vector<std::string> retired;  // See SavedSchema::retired.
  std::string resync_reason;         // Empty if the rows that are there stay right.
  // The saved schema to save before the first alteration. After a crash among them and another
  // change on the source, nothing else would tell which columns they may have touched.
  SavedSchema interim;
};

struct EvolutionRequest {
  const SavedSchema& before;
  const SourceChange& change;
  const Mapping& wanted;  // As for a new table.
  const TargetTable& existing;
  bool drops_columns = false;
  bool shares_table = false;  // Then no column is renamed or dropped.
};

Evolution evolve(const EvolutionRequest& request);

// `table` as it will be after the alterations.
TargetTable altered(TargetTable table, const std::vector<Alteration>& alterations);

// The source column behind one of a mapping's target columns. Null for a constant.
const Column* source_column(const Mapping& mapping, std::size_t target_column);

}  // namespace rowtide
