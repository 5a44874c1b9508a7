#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/backoff.h"
#include "base/pattern.h"
#include "mapping/rules.h"
#include "model/rows.h"
#include "model/table_name.h"
#include "sdk/connector.h"
#include "sdk/target.h"

namespace rowtide {

// Admits the names that match `include` and do not match `exclude`.
struct NameFilter {
  PatternList include;  // Empty: every name.
  PatternList exclude;

  bool admits(std::string_view name) const {
    return (include.empty() || include.matches(name)) && !exclude.matches(name);
  }
  bool operator==(const NameFilter&) const = default;
};

// Limits the tables that a wildcard takes.
struct TableFilter {
  NameFilter schemas;
  NameFilter tables;  // Matched against schema.table, with no quotes.

  bool admits(const TableName& table) const {
    return schemas.admits(table.schema) && tables.admits(table.schema + '.' + table.name);
  }
  bool operator==(const TableFilter&) const = default;
};

inline constexpr std::size_t mebibyte = std::size_t{1} << 20;
inline constexpr std::string_view any_schema = "*";

enum class Start : std::uint8_t { full_copy, now };
enum class Existing : std::uint8_t { merge, empty };
enum class OnDuplicateKey : std::uint8_t { upsert, skip, fail };
enum class OnBadRow : std::uint8_t { stop, quarantine };
enum class OnSchemaChange : std::uint8_t { follow, hold, ignore };
enum class OnDroppedColumn : std::uint8_t { keep, drop };
enum class OnDroppedPartition : std::uint8_t { remove, keep };
enum class ConflictWinner : std::uint8_t { automatic, source, target };
enum class Atomicity : std::uint8_t { transaction, strict, table };
enum class OnJournalFull : std::uint8_t { resync_tables, resync, wait };

// One entry of `entities`, for one target, with the pipeline's `defaults` applied.
struct EntityConfig {
  struct Copy {
    WriteMethod method = WriteMethod::automatic;
    std::size_t readers = 2;
    std::size_t writers = 2;
    BatchLimit batch{.rows = 50'000, .bytes = 4 * mebibyte};
    std::chrono::milliseconds delay{};

    bool operator==(const Copy&) const = default;
  };
  struct Changes {
    WriteMethod method = WriteMethod::automatic;
    BatchLimit batch{.rows = 100'000, .bytes = 16 * mebibyte};

    bool operator==(const Changes&) const = default;
  };

  // The schema is empty if the user gave none. The name is empty for a wildcard, `schema.*`,
  // whose schema may be `any_schema`.
  TableName table;
  TableFilter filter;  // Of a wildcard.
  std::string target;  // One of PipelineConfig::targets.
  MappingRules rules;
  bool inherits_rules = true;

  Start start = Start::full_copy;
  Existing existing = Existing::merge;
  OnDuplicateKey on_duplicate_key = OnDuplicateKey::upsert;
  OnBadRow on_bad_row = OnBadRow::stop;
  OnSchemaChange on_schema_change = OnSchemaChange::follow;
  OnDroppedColumn on_dropped_column = OnDroppedColumn::keep;
  OnDroppedPartition on_dropped_partition = OnDroppedPartition::remove;
  Copy copy;
  Changes changes;

  bool is_wildcard() const { return table.name.empty(); }
  bool operator==(const EntityConfig&) const = default;
};

// Names an entity within its pipeline, or a wildcard entry. The table has its schema.
struct EntityKey {
  TableName table;
  std::string target;

  auto operator<=>(const EntityKey&) const = default;
};

// Asks an entity to give up its checkpoint and begin again. The entity's record keeps the id, so
// the request is carried out once, however often it is read.
struct RestartRequest {
  std::string id;
  bool is_resync = false;
  // These replace the entity's own settings.
  Start start = Start::full_copy;
  Existing existing = Existing::merge;

  bool operator==(const RestartRequest&) const = default;
};

// Why an entity is on hold. A hub sets the first three, and a lane reports the others.
enum class Hold : std::uint8_t {
  none,
  added,  // Users see it as "new".
  paused,
  copied,
  starting,
  approval,
  schema_change,
  dropped,
};

// As users see them and a hub stores them, in the order of Hold.
inline constexpr std::array<std::string_view, 8> hold_names{
    "", "new", "paused", "copied", "starting", "approval", "schema change", "dropped"};

inline std::string_view to_string(Hold hold) {
  return hold_names.at(static_cast<std::size_t>(hold));
}

// What a hub's user has told an entity to do. A pipeline file cannot express it.
struct DesiredState {
  Hold hold = Hold::none;
  std::optional<RestartRequest> restart;

  bool operator==(const DesiredState&) const = default;
};

// The system that a pipeline reads.
struct SourceConfig {
  const Connector* connector = nullptr;
  Endpoint endpoint;
};

// A system that a pipeline writes to, under the name that its entities use.
struct TargetConfig {
  std::string name;
  const Connector* connector = nullptr;
  Endpoint endpoint;
  bool allow_emptying = true;
  // Absent: `transaction` where the source and the target allow it, and otherwise `table`.
  std::optional<Atomicity> atomicity;
};

// A job that a hub starts by the clock.
struct ScheduleConfig {
  enum class Run : std::uint8_t { verify, copy };

  std::string name;
  Run run = Run::verify;
  std::string cron;  // With `time_zone`, a valid Cron.
  std::string time_zone;
  std::vector<TableName> tables;        // As EntityConfig::table. Empty: all.
  std::string target;                   // Empty: all.
  Existing existing = Existing::merge;  // Of a copy.
  bool is_paused = false;

  bool operator==(const ScheduleConfig&) const = default;
};

// A pipeline as the user described it, valid as far as can be told with no server.
struct PipelineConfig {
  struct Journal {
    std::uint64_t max_size = std::uint64_t{10} << 30;
    OnJournalFull on_full = OnJournalFull::resync_tables;
    std::chrono::milliseconds gather{20};
  };

  std::string name;  // Letters, digits, '_' and '-'; at most 48.
  SourceConfig source;
  std::vector<TargetConfig> targets;
  std::vector<EntityConfig> entities;
  // What `--exclude` named, as in EntityConfig::table. The wildcards' filters leave these out.
  std::vector<TableName> excluded;
  // An entity with no entry follows that of its wildcard. If that has none either, it runs.
  std::map<EntityKey, DesiredState> desired_states;
  Journal journal;
  std::size_t memory = 256 * mebibyte;
  bool follows = true;  // If not, it copies one snapshot, once.
  bool recursion_protection = false;
  ConflictWinner conflict_winner = ConflictWinner::automatic;
  RetryPolicy retry;
  // Added to its metrics. The names are valid in Prometheus.
  std::map<std::string, std::string> labels;
  std::vector<ScheduleConfig> schedules;
};

}  // namespace rowtide
