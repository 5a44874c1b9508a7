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
#include "engine/lane/source_share.h"
#include "state/journal/cut.h"
#include "state/journal/journal.h"

namespace rowtide {

class EntityState;
class JournalConsumer;

struct CopyJob {
  std::span<const std::string> chunks;
  bool target_was_empty = false;
  bool is_resync = false;  // Then the rows that are there are ours, whatever `on_duplicate_key` is.
  // Called, on any thread, once all of a chunk's rows are durable on the target.
  std::function<void(const std::string& chunk)> chunk_done;
  JournalConsumer* changes = nullptr;  // If set, the copy pauses between chunks to apply these.
  SourceShare* share = nullptr;

  // As Snapshot::read(), within the target's share of the source.
  void read(Snapshot& snapshot, const Selection& selection, const std::string& chunk,
            BatchLimit limit, const RowSink& sink, Stop stop) const {
    const auto place = share->take(stop);
    snapshot.read(selection, chunk, limit, sink, stop);
  }
};

// Consecutive entries of the journal, of which the first is at EntityState::position().
struct EntryBatch {
  Arena arena;
  std::vector<std::string_view> entries;
  std::size_t changes = 0;  // An applier takes out of this count those that it does not apply.
  std::size_t weight = 0;   // The bytes that it takes while it is applied.
};

// An applier's side of a target transaction, which other tables may share. From begin() to end(),
// Applier::apply() writes within that transaction. TargetTransaction gives the order of the calls.
class TransactionPart {
 public:
  // What keeps the table from being a state that the source had.
  struct Doubts {
    bool has_later_rows = false;  // Look-ups stood in for entries that could not be used.
    bool has_clashes = false;     // Rows wait for others to get out of their way.
  };

  virtual ~TransactionPart() = default;

  // Opens the table's writer, unless it is open in this session.
  virtual void attach(TableSession& session, Stop stop) = 0;
  // The entries below `until` come next. It is called again if the transaction goes on further.
  virtual void begin(JournalConsumer& log, Cut until, Stop stop) = 0;
  // Both make writes that had to wait for others, and return whether any got through.
  virtual bool retry_deletes(Stop /*stop*/) { return false; }
  virtual bool retry_puts(Stop /*stop*/) { return false; }
  virtual Doubts doubts() const { return {}; }
  // The commit comes next. Rows that still clash are parked if `may_park`, and otherwise refused.
  virtual void finish(JournalConsumer& log, bool may_park, Stop stop) = 0;
  virtual void end(bool has_committed) = 0;
};

// One way to bring a table's rows and changes to a target: MirrorApplier keeps a table equal to its
// source, ReloadApplier does so where the log cannot name rows by a key, and EventApplier sends
// every change. The lane decides when to copy and when to follow, and its applier knows how. It
// lasts as long as its OpenTable. One thread at a time.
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
  // Called once the table is open. It may move the checkpoint to where the target is.
  virtual void resume(JournalConsumer& /*log*/, Stop /*stop*/) {}
  // Whether changes may be applied in the entity's present state, though its copy has not ended.
  virtual bool follows_while_copying(const EntityState& /*state*/) const { return false; }
  // Null if each batch is committed by itself.
  virtual TransactionPart* transaction_part() { return nullptr; }

  // Returns once the batch is durable or in the open transaction. It may give back what it does not
  // need of `memory`. Throws SchemaChanged, NeedsResync and Reopen.
  virtual void apply(JournalConsumer& log, EntryBatch& batch, MemoryBudget::Grant& memory,
                     Stop stop) = 0;
};

// What a lane must know of an entity's applier before it has opened the table.
struct ApplierTraits {
  std::unique_ptr<Applier> (*make)(OpenTable& table, Stop stop) = nullptr;
  // The target has rows that a sweep can delete. If not, only the journal can bring a delete, so
  // the entity keeps its place there whenever it can.
  bool can_sweep = false;
  Consistency consistency = Consistency::per_chunk;  // Of the snapshots that it copies from.
  const char* advice_after_gap = "";
  bool replaces_rows = false;  // Its copy leaves no other row, so no sweep follows.
};

// The one place that chooses how an entity is applied. See Mapping::is_reloaded.
const ApplierTraits& applier_for(const Entity& entity, bool is_reloaded = false);

}  // namespace rowtide
