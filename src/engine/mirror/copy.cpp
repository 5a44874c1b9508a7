#include "engine/mirror/copy.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "base/threads.h"
#include "engine/failpoint.h"
#include "engine/lane/journal_consumer.h"
#include "engine/lane/signals.h"
#include "engine/mirror/existing_keys.h"
#include "engine/mirror/row_writer.h"

namespace rowtide {
namespace {

class ChunkCopier {
 public:
  ChunkCopier(OpenTable& table, Snapshot& snapshot, const CopyJob& job)
      : table_(table), snapshot_(snapshot), job_(job), unfinished_(job.chunks.size()) {}

  // Changes are applied only while no chunk is on its way, which could overwrite them.
  void run(MemoryBudget& budget, Stop stop) {
    for (run_until_paused(budget, stop); next_chunk_ < job_.chunks.size();
         run_until_paused(budget, stop)) {
      job_.changes->drain(stop);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Batch {
    std::size_t chunk = 0;
    Rows rows;
  };

  void run_until_paused(MemoryBudget& budget, Stop stop) {
    Clock::time_point may_pause_at;
    const auto read_chunks = [&](std::size_t /*reader*/, Stop reader_stop) {
      while (job_.changes == nullptr || Clock::now() < may_pause_at ||
             !job_.changes->has_backlog()) {
        const std::size_t chunk = next_chunk_++;
        if (chunk >= job_.chunks.size()) return;
        read(chunk, reader_stop);
      }
    };
    batches_ = std::make_unique<Handoff<Batch>>();
    const EntityConfig::Copy& config = table_.entity.config.copy;
    const std::size_t readers = std::min(config.readers, job_.chunks.size());
    // A batch is held by each reader and by the handoff; a writer also has it mapped and encoded.
    const std::size_t batches = readers + 1 + config.writers * 3;
    const auto grant = budget.reserve(batches * config.batch.bytes, stop);
    limit_ = {config.batch.rows, std::max<std::size_t>(1, grant.bytes() / batches)};

    may_pause_at = Clock::now() + std::chrono::seconds(1);
    ThreadGroup threads(stop);
    for (std::size_t i = 0; i < config.writers; ++i) {
      threads.start([this](Stop group_stop) { write(group_stop); });
    }
    threads.start([&](Stop group_stop) {
      for_each_in_parallel(readers, readers, read_chunks, group_stop);
      batches_->close();
    });
    threads.join();
  }

  void read(std::size_t chunk, Stop stop) {
    if (failpoint::is_planted("chunk_done_before_write")) job_.chunk_done(job_.chunks[chunk]);
    ++unfinished_[chunk];
    const auto pass_on = [&](Rows rows) {
      table_.confirm_rules(stop);
      ++unfinished_[chunk];
      batches_->put({chunk, std::move(rows)}, stop);
    };
    job_.read(snapshot_, table_.mapping.selection, job_.chunks[chunk], limit_, pass_on, stop);
    finish_part(chunk);
  }

  void write(Stop stop) {
    const EntityConfig& config = table_.entity.config;
    const bool skips = config.on_duplicate_key == OnDuplicateKey::skip && !job_.target_was_empty &&
                       !job_.is_resync;
    // Opened with the first batch, because most tables are too small to need every writer.
    std::optional<RowWriter> row_writer;
    while (const std::optional<Batch> batch = batches_->take(stop)) {
      if (!row_writer) row_writer.emplace(table_, config.copy.method, limit_, stop);
      const bool may_repeat = !table_.mapping.key_is_enforced;
      const Rows distinct = may_repeat ? first_of_each_key(batch->rows) : Rows();
      const Rows& rows = may_repeat ? distinct : batch->rows;
      if (skips) {
        row_writer->load(absent_from_target(rows, stop), true, stop);
      } else {
        row_writer->load(rows, job_.target_was_empty, stop);
      }
      table_.status.update([&](EntityStatus& status) { status.rows_copied += batch->rows.size(); });
      finish_part(batch->chunk);
    }
  }

  // A writer takes no key twice. Keys that repeat are refused when the copy ends.
  Rows first_of_each_key(const Rows& rows) const {
    const Rows keys = rows.project(table_.mapping.selection.key);
    absl::flat_hash_set<std::string> seen;
    Rows first(rows.width());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (seen.insert(packed(keys[row])).second) first.append(rows[row]);
    }
    return first;
  }

  Rows absent_from_target(const Rows& rows, Stop stop) const {
    const std::vector<bool> taken =
        ExistingKeys(table_, stop).taken(rows.project(table_.mapping.selection.key), stop);
    Rows absent(rows.width());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      if (!taken[row]) absent.append(rows[row]);
    }
    return absent;
  }

  void finish_part(std::size_t chunk) {
    if (--unfinished_[chunk] == 0) job_.chunk_done(job_.chunks[chunk]);
  }

  OpenTable& table_;
  Snapshot& snapshot_;
  const CopyJob& job_;
  BatchLimit limit_;
  std::atomic<std::size_t> next_chunk_ = 0;
  std::unique_ptr<Handoff<Batch>> batches_;
  // For each chunk: its batches that are not written yet, plus one while it is being read.
  std::vector<std::atomic<std::size_t>> unfinished_;
};

// Rows that share a key would overwrite each other unseen.
void refuse_duplicate_keys(OpenTable& table, Snapshot& snapshot, Stop stop) {
  const Rows keys = snapshot.duplicate_keys(table.key_selection(), Quarantine::capacity + 1, stop);
  std::vector<QuarantinedRow> refused;
  for (const Row key : keys) {
    Problem problem = row_refused(table, key, duplicate_key());
    if (table.entity.config.on_bad_row == OnBadRow::stop) throw RowRefused(std::move(problem));
    refused.push_back({packed(key), table.mapper.describe_key(key), std::move(problem)});
  }
  table.quarantine.update(refused, Rows(keys.width()));
}

}  // namespace

void copy_chunks(OpenTable& table, Snapshot& snapshot, const CopyJob& job, MemoryBudget& budget,
                 Stop stop) {
  const bool stops = table.entity.config.on_bad_row == OnBadRow::stop;
  if (!table.mapping.key_is_enforced && stops) refuse_duplicate_keys(table, snapshot, stop);
  const bool defers_key = std::exchange(table.has_made_table, false) && job.target_was_empty &&
                          job.chunks.size() > 1 && table.mapping.key_is_enforced &&
                          !table.entity.shares_table;
  if (defers_key) table.entity.target->tables()->schema().defer_key(table.mapping.target, stop);
  ChunkCopier(table, snapshot, job).run(budget, stop);
  // After a failure, opening the table again does this.
  if (defers_key) table.entity.target->catalog().create(table.mapping.target, stop);
  // Afterwards, because writing a key frees it from quarantine.
  if (!table.mapping.key_is_enforced && !stops) refuse_duplicate_keys(table, snapshot, stop);
}

}  // namespace rowtide
