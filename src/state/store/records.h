#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "base/shared.h"
#include "model/schema.h"
#include "model/table_name.h"

namespace rowtide {

// Saved before anything is created on the source.
struct PipelineRecord {
  // The wildcards that it has run with. A table that one of them finds later is new.
  std::vector<std::string> wildcards;
  std::string source_database;          // The one whose log it reads. See Databases.
  std::optional<std::string> log_hold;  // See LogHold::name.
};

// The source table and the mapping that a target table's rows were written with. Stored records
// call it `shape`.
struct SavedSchema {
  struct Written {
    int source_id = 0;  // Column::id, or 0 for a constant.
    std::string name;
    // What the mapping would make of the column in a new table. The target follows these.
    std::string proposed_name;
    std::string proposed_type;
    bool proposed_nullable = true;
    bool in_key = false;
    std::string being_renamed_to;          // The name that it may have on the target by now.
    Shared<std::string> rule_fingerprint;  // Of its rule, whatever the column is called.

    bool operator==(const Written&) const = default;
  };

  struct FormerName {
    std::string name;
    int source_id = 0;

    bool operator==(const FormerName&) const = default;
  };

  TableSchema source;
  std::vector<Written> columns;
  std::vector<FormerName> former_names;  // Of renamed and dropped source columns.
  std::vector<int> ignored;              // Source columns added under `on_schema_change: ignore`.
  std::vector<std::string> retired;      // Target columns that are no longer written.
  // Target columns that may have been added, dropped or retyped since.
  std::vector<std::string> being_altered;
  std::string rules_fingerprint;
  std::string filter_fingerprint;
  std::string target_fingerprint;
  std::string target_identity;
  bool shares_table = false;  // See MappingRequest.
  // A key column has been altered, so in the entries that are distrusted another column may have
  // its name.
  bool doubts_key = false;
  bool is_reloaded = false;  // See Mapping::is_reloaded.

  bool operator==(const SavedSchema&) const = default;
};

// The databases at an entity's two ends, each as its DatabaseIdentity::id.
struct Databases {
  std::string source;
  std::string target;

  bool operator==(const Databases&) const = default;
};

// The deletes that must follow a copy, of the target's rows that the source lacks.
enum class Sweep : std::uint8_t {
  none,            // No delete can have been missed.
  filtered,        // Of own rows that the source still has, but that no longer pass the filter.
  source_deleted,  // Of own rows, which the source itself truncated or dropped with a partition.
  missed,          // Of own rows, after a gap or a change of key.
  requested,       // Of all rows, whoever wrote them, because a user asked for a resync.
};

// The work that an entity still has to do because parts of its table came, went or were truncated.
struct Mend {
  std::vector<std::string> unread;  // The ids of parts whose rows the log has not brought.
  bool is_split = false;            // The store has the chunks that are left of those.
  // Where the target may have rows that the source no longer has, to delete and to keep.
  std::vector<Bounds> vacated;
  std::vector<Bounds> kept;
  std::vector<std::string> kept_parts;  // The ids of the parts that `kept` is for.

  bool empty() const { return unread.empty() && vacated.empty() && kept.empty(); }
  bool operator==(const Mend&) const = default;
};

// A drastic step that an entity has asked a person about.
struct Approval {
  enum class Step : std::uint8_t { change_database, replace_table, sweep, clear_columns };
  enum class Answer : std::uint8_t { none, go_ahead, keep };

  Step step = Step::sweep;
  // What the question depended on. An answer does not carry over to another subject.
  std::string subject;
  Problem problem;  // As the person saw it.
  Answer answer = Answer::none;
  Databases databases;  // For change_database: those that it would change to.

  bool operator==(const Approval&) const = default;
};

// What Rowtide has written to one target table. It outlives the entity and the pipeline's other
// state, so that the table is known when it is met again.
struct OwnershipRecord {
  enum class Rows : std::uint8_t {
    uncounted,  // The table has been met, but nothing has been written or found out yet.
    own,        // It had no rows that the source lacked.
    listed,     // It had some, and the store lists them as foreign rows.
    unknown,    // It may have had some, and nothing tells which.
  };

  // A target column that holds values of a source column.
  struct Column {
    std::string name;
    std::string source;
    std::string mask;  // A fingerprint. Empty if the values are in the clear.

    bool operator==(const Column&) const = default;
  };

  std::string id;
  Rows rows = Rows::uncounted;
  Databases databases;
  std::string scope;     // A digest of TableMapping::scope.
  std::string key_form;  // The list of foreign rows holds only while keys are stored this way.
  std::vector<Column> columns;

  bool operator==(const OwnershipRecord&) const = default;
};

// All that an entity remembers across restarts. Only EntityState changes it.
struct EntityRecord {
  enum class Phase : std::uint8_t {
    starting,  // Has no place in the journal yet, or has given it up for a resync.
    copying,   // Pinned, with chunks to copy.
    sweeping,  // Copied again, with the keys that the source lacks still to delete.
    following,
  };

  std::string id;
  std::string target;
  TableName table;

  Phase phase = Phase::starting;
  std::string resync_reason;  // Of the latest resync. Empty until there has been one.
  bool target_was_empty = false;
  // The copy meets the target table's rows for the first time, even if it has a `resync_reason`.
  bool is_first_copy = false;
  Sweep sweep = Sweep::none;  // That it still owes.
  Mend mend;
  // A copy that keeps its place in the journal has none until it has opened its snapshot.
  std::size_t chunk_count = 0;
  std::string order;  // The id of the last RestartRequest that it carried out.

  std::string history;  // The journal's, when the checkpoint was taken.
  std::uint64_t checkpoint = 0;
  // Entries before this only tell which keys changed. See EntityState::distrust_until().
  std::uint64_t unsettled_until = 0;
  // For events and reloads: entries before this may be of transactions that the first copy saw,
  // which `copy_saw` tells (see Moment::visible). Sending those too would take consumers back in
  // time.
  std::uint64_t copy_overlaps_until = 0;
  std::string copy_saw;
  // From this entry on, a row that the target has holds all earlier changes, so it can be patched.
  static constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t patches_from = never;
  // In a two-way sync: entries before this are on the target, though their conflicts may be open.
  std::uint64_t sent_until = 0;
  // Digests of the keys among those entries whose conflicts it is in the middle of settling.
  std::vector<std::uint64_t> crossed;

  Shared<SavedSchema> shape;
  // The source's Revision::definition that the target was last being altered towards.
  std::string altering_to;

  std::optional<Databases> databases;  // Those that it last ran with.
  std::vector<Approval> approvals;     // At most one for each step.
  // Target columns that it sets to NULL in every row that it writes, until a refill has ended.
  std::vector<std::string> clearing;

  // Its table may not be a state that the source had, or is behind the rest of its group. It
  // catches up by itself, and rejoins at a watermark.
  bool is_apart = false;
  // For a table that is reloaded: its TableSchema::edits from before the last load.
  std::string loaded_edits;

  bool operator==(const EntityRecord&) const = default;
};

// A row that the target lacks, or has in an older version.
struct QuarantinedRow {
  std::string key;    // The source key, packed.
  std::string label;  // The key for people.
  Problem problem;
};

// Work that one process asks of the one that is running a pipeline.
struct Request {
  std::uint64_t id = 0;
  std::string body;
};

// Says that a table's data was kept from a target under some name, and so must stay kept from it
// under any other. It only points at the rule, so it holds no salt.
struct Restriction {
  enum class Kind : std::uint8_t {
    column,         // The entry for `origin` masked or skipped the column.
    target_column,  // A target's own settings hid the column.
    filter,         // The entry for `origin` had a `where`.
    exclusion,      // A wildcard excluded `origin`.
  };

  Kind kind = Kind::column;
  TableName origin;    // The name that the rule was for.
  std::string target;  // Of a column or a filter.
  std::string rule;    // The column, as the rule named it.
  // The column in this table. The id is 0 while the table has no such column.
  int column_id = 0;
  std::string column;
  bool is_of_partition = false;  // It came with a partition, so the other parts are free of it.

  auto operator<=>(const Restriction&) const = default;
};

// A source table as it was last seen.
struct KnownTable {
  std::string identity;  // Revision::identity.
  TableName name;
  std::vector<std::string> columns;
  std::vector<Restriction> restrictions;  // Sorted.
  bool holds_documents = false;
  bool is_gone = false;  // It may still exist, under a name that nothing follows.

  bool operator==(const KnownTable&) const = default;
};

}  // namespace rowtide
