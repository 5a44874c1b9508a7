#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/shared.h"
#include "config/pipeline.h"
#include "sdk/source.h"
#include "sdk/target.h"
#include "state/store/records.h"

namespace rowtide {

class RuleKeeper;
class TargetWatch;

// A pipeline's source and targets.
class Systems {
 public:
  // With no clock, the targets can be looked at but not written to.
  explicit Systems(const PipelineConfig& config, WriteClock* clock = nullptr);
  ~Systems();

  Source& source() const { return *source_; }
  Target& target(const std::string& name) const { return *targets_.at(name); }
  // By the target's name.
  const std::map<std::string, std::unique_ptr<TargetWatch>>& watches() const { return watches_; }
  RuleKeeper& rules() const { return *rules_; }

 private:
  std::unique_ptr<Source> source_;
  std::map<std::string, std::unique_ptr<Target>> targets_;
  std::map<std::string, std::unique_ptr<TargetWatch>> watches_;
  std::unique_ptr<RuleKeeper> rules_;
};

// How an entity's rules came to differ from those of its entry. See RuleKeeper.
struct Inheritance {
  MappingRules own_rules;
  std::vector<std::string> taken;  // Each inherited rule, in words.
  std::vector<Problem> faults;     // Rules that cannot be applied, so nothing may be sent.
  // The table's restrictions and its relatives, as they were when the rules were settled.
  std::vector<Restriction> restrictions;
  std::string family;

  bool operator==(const Inheritance&) const = default;
};

// One source table going to one target table.
struct Entity {
  std::string id;     // The same in every run, and fit to show: public.orders -> mirror:orders
  std::string owner;  // See TableMapping::owner.
  // Its table is a whole name, never a wildcard. Its rules include those that it inherits.
  EntityConfig config;
  Inheritance inheritance;
  TableName to;
  std::string wildcard;  // The wildcard entry that brought it in, if one did.
  bool shares_table = false;
  bool may_empty = true;
  std::optional<ConflictWinner> conflict_winner;  // Only under `recursion_protection`.
  Shared<Problem> clash;  // Its target table is taken, and the user did not ask to share.
  Atomicity atomicity = Atomicity::table;
  Shared<Problem> atomicity_fault;  // The user asked for more than the two ends can give.
  DesiredState desired;

  const Connector* target_connector = nullptr;
  Source* source = nullptr;
  Target* target = nullptr;
  TargetWatch* target_watch = nullptr;
  RuleKeeper* rule_keeper = nullptr;

  // Its target keeps a table's present rows. If not, it takes each change as an event.
  bool keeps_rows() const { return target->tables() != nullptr; }
  // A two-way sync settles each batch's conflicts after committing it, so it cannot.
  bool applies_whole_transactions() const {
    return target->traits().has_transactions && !conflict_winner;
  }
  bool is_grouped() const { return atomicity != Atomicity::table; }
  // Tells a target of events how the entity's copy stands. Never waits.
  void note_copy(EventTarget::CopyStage stage) const {
    if (EventTarget* events = target->events()) events->note_copy(owner, config.table, stage);
  }
  bool keeps_departed_rows() const {
    return config.on_dropped_partition == OnDroppedPartition::keep;
  }
  std::string stream() const { return to_string(config.table); }
  EntityKey key() const { return {config.table, config.target}; }
  bool is_held() const { return desired.hold != Hold::none; }
  bool operator==(const Entity&) const = default;
};

// See TableMapping::owner.
std::string owner_name(const PipelineConfig& config, const std::string& entity_id);

// Names a wildcard entry across runs.
std::string wildcard_name(const EntityConfig& entry, const Source& source);
// Whether `entry` is a wildcard that takes this table.
bool covers(const EntityConfig& entry, const TableName& table, const Source& source);

// Makes `config` that of the systems' RuleKeeper, and has that scan the source. Returns the
// source's tables, or none if there is no wildcard.
std::set<TableName> scan_tables(const PipelineConfig& config, const Systems& systems,
                                std::span<const EntityRecord> records, Stop stop);

// The pipeline's entities as of now: a wildcard becomes the tables that it matches, except where
// an entry of their own overrides it. Of two that clash, one with a record keeps the table.
// It begins with scan_tables().
std::vector<Entity> resolve_entities(const PipelineConfig& config, const Systems& systems,
                                     std::span<const EntityRecord> records, Stop stop);
// The same without asking the source, on the assumption that it has `tables` and is otherwise as it
// was last seen.
std::vector<Entity> resolve_entities(const PipelineConfig& config, const Systems& systems,
                                     std::span<const EntityRecord> records,
                                     const std::set<TableName>& tables);

// The key of an entry of `entities`, whose table may lack its schema.
EntityKey key_of(const EntityConfig& entry, const Source& source);

// Finds an entity's own record, or else the one that it had before its `to` changed, under the new
// id.
class RecordFinder {
 public:
  // Borrows `records`.
  RecordFinder(std::span<const Entity> entities, std::span<const EntityRecord> records);
  std::optional<EntityRecord> of(const Entity& entity) const;

 private:
  std::map<std::string_view, const EntityRecord*> by_id_;
  std::map<EntityKey, const EntityRecord*> orphans_;  // Those of no present entity.
};

// Throws Error "source.table_missing".
TableSchema describe_source_table(const Entity& entity, Stop stop);
Problem table_missing(const TableName& table);
// Whether `problem` only means that a table under a wildcard has been dropped, which is no fault.
bool is_dropped(const Entity& entity, const Problem& problem);

}  // namespace rowtide
