#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "engine/entity.h"
#include "engine/lane/quarantine.h"
#include "engine/mirror/key_join.h"
#include "engine/safety/ownership.h"
#include "engine/schema/cure.h"
#include "engine/schema/table_plan.h"
#include "engine/status.h"
#include "mapping/row_mapper.h"

namespace rowtide {

// Learns which target rows are being written while a comparison runs.
class WriteWatcher {
 public:
  virtual ~WriteWatcher() = default;

  // `keys` are mapped. Of a table with no key, they are whole rows.
  virtual void writing(const Rows& keys, Stop stop) = 0;
  virtual void emptying() = 0;
};

// An entity whose two tables have been checked and whose mapping is settled: all that is needed to
// move its rows. A lane keeps one until the source table changes or something fails.
struct OpenTable {
  OpenTable(const Entity& its_entity, Shared<TableSchema> its_schema, Mapping its_mapping,
            Store& store, SharedStatus& its_status)
      : entity(its_entity),
        shared_schema(std::move(its_schema)),
        mapping(std::move(its_mapping)),
        mapper(mapping),
        status(its_status),
        quarantine(store, entity.id, status) {}

  // Throws SchemaChanged if the source table is no longer `schema`.
  void confirm_schema(Stop stop) const;
  // The same, unless `schema` was described after these transactions had committed.
  void confirm_schema_since(std::span<const std::uint64_t> transactions, Stop stop) const;
  // To call before a write. Throws if the target is no longer `target_database`.
  void confirm_target(Stop stop) const;
  // To call between reading rows and sending them. See RuleKeeper::confirm().
  void confirm_rules(Stop stop) const;

  // Shows and logs a warning, unless the entity has it already.
  void add_warning(const Problem& warning);

  void count_adjustments(const TableMapping& target, const MappedRows& mapped);
  void log_parked(std::span<const QuarantinedRow> rows) const;

  // Tells `watcher` of every write from now on, for as long as the watcher lives.
  void watch(const std::shared_ptr<WriteWatcher>& watcher);

  // The mapping's selection, reduced to the key.
  Selection key_selection() const { return rowtide::key_selection(mapping); }
  Rows quarantined_keys(Quarantine::Which which) const {
    return quarantine.keys(which, mapping.selection.key.size());
  }
  // Only for a target that keeps rows.
  std::unique_ptr<Reader> open_reader(Stop stop) const {
    return entity.target->tables()->open_reader(mapping.target, stop);
  }
  // Waits for the transactions that are writing to the source table. What they wrote before the
  // table was published is in neither the log nor, yet, the table. It logs what it waits for.
  void wait_for_writers(Stop stop) const;

  // Shows the warnings among an entity's checks. Logs those that are new, if `logs`.
  void show_warnings(std::span<const Check> checks, bool logs);

  const Entity& entity;
  const Shared<TableSchema> shared_schema;
  const TableSchema& schema = *shared_schema;
  const Mapping mapping;
  const RowMapper mapper;
  SharedStatus& status;
  Quarantine quarantine;
  Ownership ownership;
  std::filesystem::path scratch;
  std::string target_database;  // Its DatabaseIdentity::id.
  // Set while the clearing of hidden columns waits for approval. It is this table as it would be
  // after the clearing, which is what a comparison should expect.
  std::shared_ptr<OpenTable> with_exposed_columns;
  bool has_made_table = false;   // Opening it made the target table, and no copy has begun since.
  bool follows_refusal = false;  // The lane's last try ended at a refused row.

  References references;
  bool is_followed = false;  // By a lane that has a log.
  const std::chrono::steady_clock::time_point opened_at = std::chrono::steady_clock::now();

  // These belong to the thread that applies changes.
  Cure wanted_cure;  // A job sets this to have the lane copy the table again.
  // For a table that is reloaded: EntityRecord::loaded_edits, and when the snapshot of this open
  // table's last load was taken.
  std::string loaded_edits;
  std::chrono::steady_clock::time_point loaded_at;
  std::vector<std::weak_ptr<WriteWatcher>> watchers;
  std::vector<std::uint64_t> recent_transactions;  // Of the last batch.
};

// Writes the rows in quarantine as the source has them now. Those that are refused again stay.
void retry_quarantined_rows(OpenTable& table, Stop stop);

}  // namespace rowtide
