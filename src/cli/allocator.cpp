#include "cli/allocator.h"

#include <malloc.h>

#include "base/stop.h"
#include "config/pipeline.h"

namespace rowtide::cli {

// With an arena for each thread, glibc would keep freed batches many times over. And it would give
// each large buffer back to the kernel, to fault it in again for the next batch.
void tune_allocator() {
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 16 * mebibyte);
  mallopt(M_TRIM_THRESHOLD, 32 * mebibyte);
}

std::jthread return_freed_memory() {
  return std::jthread([](Stop stop) {
    while (sleep_unless_stopped(std::chrono::seconds(8), stop)) malloc_trim(0);
  });
}

}  // namespace rowtide::cli
