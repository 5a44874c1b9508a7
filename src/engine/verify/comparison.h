#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/lane/open_table.h"

namespace rowtide {

// Work for the thread that applies an entity's changes, between two batches.
using TableJob = std::function<void(const std::shared_ptr<OpenTable>&, Stop)>;

// Runs a job once the target has all that the source had committed before the call.
using WhenCaughtUp = std::function<void(const TableJob&)>;

// What a comparison of one entity found.
struct Differences {
  static constexpr std::size_t samples_per_kind = 10;

  struct Sample {
    enum class Kind : std::uint8_t { missing, extra, different };

    Kind kind = Kind::missing;
    std::string key;
    std::vector<std::string> columns;  // The columns that differ.
    bool is_repaired = false;
  };

  std::uint64_t rows = 0;  // The source's rows that pass the filter.
  std::uint64_t missing = 0;
  std::uint64_t extra = 0;
  std::uint64_t different = 0;
  std::uint64_t repaired = 0;     // Those that were read back equal after the repair.
  std::uint64_t refused = 0;      // Those that the repair could only put into quarantine.
  std::uint64_t quarantined = 0;  // All of the entity's rows that are in quarantine at the end.
  std::vector<Sample> samples;
  bool was_reloaded = false;  // The repair copied the whole table again.
  bool may_be_edits = false;  // The source table has updates and deletes that its log lacks.

  std::uint64_t remaining() const { return missing + extra + different - repaired; }
};

enum class CompareMode : std::uint8_t { report, repair };

// Compares an entity's two tables through its mapping, while both may be changing. Starts over if
// the table is truncated or altered meanwhile, a few times at most. Throws Error
// "target.takes_events" for a target of events.
Differences compare(CompareMode mode, const WhenCaughtUp& when_caught_up,
                    const std::filesystem::path& scratch, Stop stop);

// Gives nothing where compare() would start over.
std::optional<Differences> compare_once(CompareMode mode, const WhenCaughtUp& when_caught_up,
                                        const std::filesystem::path& scratch, Stop stop);

}  // namespace rowtide
