#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string_view>
#include <utility>

#include "base/mutex.h"
#include "model/rows.h"
#include "model/spill.h"

namespace rowtide {

// Joins a scan of the source with a scan of the target, by address and a digest of each row, in
// bounded memory. The scans may add from several threads.
class DigestJoin {
 public:
  // `source_key` is packed, and empty if the source scan did not see the address.
  using MismatchVisitor =
      std::function<void(std::string_view address, std::string_view source_key)>;

  explicit DigestJoin(std::filesystem::path scratch) : spill_(std::move(scratch)) {}

  // Adds source rows, in stored form. `source_keys` has a key for each row.
  void expect(const Rows& stored, const Rows& source_keys);
  // Adds target rows.
  void find(const Rows& stored);

  // Visits each address that is not there exactly once on each side with the same digest.
  void mismatches(const MismatchVisitor& visit) const;

 private:
  mutable Mutex mutex_;
  Spill spill_ GUARDED_BY(mutex_);
};

// Equal for equal cells, and almost never for others.
std::uint64_t digest(Cell cell, std::uint64_t seed = 0);

}  // namespace rowtide
