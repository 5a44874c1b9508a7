#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory_budget.h"
#include "engine/lane/open_table.h"
#include "state/journal/journal.h"

namespace rowtide {

class JournalConsumer;

struct CopyJob {
  std::span<const std::string> chunks;
  bool target_was_empty = false;
  bool is_resync = false;  // Then the rows that are there are ours, whatever `on_duplicate_key` is.
  // Called, on any thread, once all of a chunk's rows are durable on the target.
  std::function<void(const std::string& chunk)> chunk_done;
};

// Consecutive entries of the journal, of which the first is at the entity's checkpoint.
struct EntryBatch {
  Arena arena;
  std::vector<std::string_view> entries;
  std::size_t changes = 0;  // An applier takes out of this count those that it does not apply.
  std::size_t weight = 0;   // The bytes that it takes while it is applied.
};

// One way to bring a table's rows and changes to a target: MirrorApplier keeps a table equal to its
// source, and EventApplier sends every change. The lane decides when to copy and when to follow,
// and its applier knows how. It lasts as long as its OpenTable. One thread at a time.
class Applier {
 public:
  virtual ~Applier() = default;

  // Gets the target ready for a first copy, as `existing` and `on_duplicate_key` ask, and returns
  // whether it is an empty table. Safe to repeat until a chunk has been written.
  virtual bool prepare_first_copy(Snapshot& snapshot, Stop stop) = 0;
  // Returns once the chunks' rows are durable. Throws StaleChunks.
  virtual void copy(Snapshot& snapshot, const CopyJob& job, MemoryBudget& budget, Stop stop) = 0;
  // Gives the target the rows with these source keys as the source has them now, or their deletes.
  virtual void refresh(const Rows& keys, Stop stop) = 0;

  // The rest is for lanes that follow changes. `log` also leads to the entity's state.

  // Takes an entity that has just taken its place in the journal to the phase `copying`.
  virtual void begin_copy(JournalConsumer& log, Stop stop) = 0;
  // Opens the snapshot that a copy reads, and splits the table if that has not been done.
  virtual std::unique_ptr<Snapshot> open_copy(JournalConsumer& log, Stop stop) = 0;
  // After StaleChunks. The entity's place still covers all that has changed.
  virtual void discard_chunks(JournalConsumer& log, Snapshot& snapshot, Stop stop) = 0;
  // After a copy: the new EntityRecord::patches_from.
  virtual Offset first_patchable_entry(JournalConsumer& log, Stop stop) = 0;
  // Returns the batch's last transaction, once the batch is durable. It may give back what it does
  // not need of `memory`. Throws SchemaChanged, NeedsResync and Reopen.
  virtual std::optional<Transaction> apply(JournalConsumer& log, EntryBatch& batch,
                                           MemoryBudget::Grant& memory, Stop stop) = 0;
};

// What a lane must know of an entity's applier before it has opened the table.
struct ApplierTraits {
  std::unique_ptr<Applier> (*make)(OpenTable& table, Stop stop) = nullptr;
  // The target has rows that a sweep can delete. If not, only the journal can bring a delete, so
  // the entity keeps its place there whenever it can.
  bool can_sweep = false;
  Consistency consistency = Consistency::per_chunk;  // Of the snapshots that it copies from.
  const char* advice_after_gap = "";
};

// The one place that chooses how an entity is applied.
const ApplierTraits& applier_for(const Entity& entity);

}  // namespace rowtide
