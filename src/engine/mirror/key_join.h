#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "engine/entity.h"
#include "engine/schema/mend.h"
#include "mapping/mapping.h"
#include "model/spill.h"

namespace rowtide {

// Finds the rows of an entity's target table whose keys the source lacks, by joining one scan of
// each table in bounded memory. Its answer is unreliable for a row that changes during the scans.
class KeyJoin {
 public:
  // Of the target's rows that have no source row which passes the filter.
  enum class Extras : std::uint8_t {
    all,
    filtered,  // Only those whose key the source has, in a row that does not pass.
  };

  // Gets some addresses (see Reader), and borrows them for the call.
  using Visitor = std::function<void(const Rows& addresses)>;

  // Scans both tables, or only a `vicinity` that the target's reader takes. Throws StaleChunks.
  KeyJoin(const Entity& entity, const Mapping& mapping, std::filesystem::path scratch, Stop stop,
          const std::optional<Vicinity>& vicinity = std::nullopt);

  std::uint64_t source_rows() const { return source_rows_; }
  std::uint64_t target_rows() const { return target_rows_; }

  // May be called again.
  void visit(Extras which, const Visitor& visitor) const;

 private:
  Spill spill_;
  std::uint64_t source_rows_ = 0;
  std::uint64_t target_rows_ = 0;
};

// Reads the source key of each row in `chunks`, and gives those that pass the filter apart from the
// others.
void scan_source_keys(const Entity& entity, const Mapping& mapping, Snapshot& snapshot,
                      std::span<const std::string> chunks,
                      const std::function<void(const Rows& passed, const Rows& filtered)>& visit,
                      Stop stop);

// The mapping's selection, reduced to the key.
Selection key_selection(const Mapping& mapping);

}  // namespace rowtide
