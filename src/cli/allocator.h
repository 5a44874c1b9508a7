#pragma once

#include <thread>

namespace rowtide::cli {

// Call it before any thread starts.
void tune_allocator();

// The allocator keeps freed batches for the next batch, which may be days away. Until the result is
// destroyed, freed pages go back to the system every few seconds.
[[nodiscard]] std::jthread return_freed_memory();

}  // namespace rowtide::cli
