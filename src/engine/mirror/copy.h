#pragma once

#include <functional>
#include <span>
#include <string>

#include "base/memory_budget.h"
#include "engine/lane/open_table.h"

namespace rowtide {

struct CopyJob {
  std::span<const std::string> chunks;
  bool target_was_empty = false;
  bool is_resync = false;  // Then the rows that are there are ours, whatever `on_duplicate_key` is.
  // Called, on any thread, once all of a chunk's rows are durable on the target.
  std::function<void(const std::string& chunk)> chunk_done;
};

// Gets the target table ready for a first copy, as `existing` and `on_duplicate_key` ask, and
// returns whether it is empty. Safe to repeat until a chunk has been written.
bool prepare_first_copy(OpenTable& table, Snapshot& snapshot, Stop stop);

// Copies chunks with the entity's readers and writers. Throws StaleChunks.
void copy_chunks(OpenTable& table, Snapshot& snapshot, const CopyJob& job, MemoryBudget& budget,
                 Stop stop);

}  // namespace rowtide
