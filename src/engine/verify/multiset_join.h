#pragma once

#include <atomic>
#include <filesystem>
#include <memory>

#include "base/mutex.h"
#include "engine/lane/open_table.h"
#include "model/spill.h"

namespace rowtide {

// Compares a source table and a target table that have no key, as multisets of whole rows, in
// bounded memory. It passes over the rows that it has been told are being written.
class MultisetJoin final : public WriteWatcher {
 public:
  struct Counts {
    std::uint64_t source = 0;  // That pass the filter.
    std::uint64_t target = 0;
    std::uint64_t missing = 0;
    std::uint64_t extra = 0;
  };

  MultisetJoin(const OpenTable& table, const std::filesystem::path& scratch, Stop stop);

  // Reads both tables. The lane may write meanwhile. Throws StaleChunks.
  void scan(Stop stop);
  Counts counts() const;

  void writing(const Rows& rows, Stop stop) override;
  void emptying() override { was_emptied_ = true; }
  bool was_emptied() const { return was_emptied_; }

 private:
  enum class Side : std::uint8_t { source, target, written };

  void add(const Rows& stored, Side side);

  const OpenTable& table_;
  const std::unique_ptr<Reader> lane_reader_;
  std::atomic<bool> was_emptied_ = false;
  std::atomic<std::uint64_t> refused_ = 0;
  mutable Mutex mutex_;
  Spill spill_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
