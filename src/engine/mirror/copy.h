#pragma once

#include "engine/lane/applier.h"

namespace rowtide {

// Copies chunks into a target table, on the entity's reader and writer threads. Throws StaleChunks.
void copy_chunks(OpenTable& table, Snapshot& snapshot, const CopyJob& job, MemoryBudget& budget,
                 Stop stop);

}  // namespace rowtide
