#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/change.h"

namespace rowtide {

// What a pipeline's state knows of the thing by which its source keeps the log for it, such as a
// replication slot. The settings cannot tell: they may be edited, or name another reader's.
struct LogHold {
  // As Source::attach() gave it. Empty while the pipeline holds nothing, and absent in a state from
  // before names were kept.
  std::optional<std::string> name = "";
  // The end of the journal. The pipeline has confirmed nothing later, so a hold that is past it has
  // had another reader.
  std::optional<Position> reached;
};

// The outcome of removing a pipeline, as a line about each thing.
struct Released {
  std::vector<std::string> removed;
  std::vector<std::string> left;  // Each says why, and gives the statement that removes it.
};

}  // namespace rowtide
