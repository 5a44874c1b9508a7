#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "engine/rules/rule_index.h"
#include "state/store/store.h"

namespace rowtide {

// Keeps masks, skips, filters and exclusions with the data that they were written for, whatever its
// table is called later (see restrictions.h). Safe to call from several threads.
//
// A survey only remembers. What keeps a value from a target is that each lane settles its rules
// from the very table that it describes, and confirms that table after each read. A pipeline that
// restricts nothing asks its source nothing here.
class RuleKeeper {
 public:
  RuleKeeper(Source& source, std::vector<EventTarget::HiddenColumns> hidden_by_targets)
      : source_(source), hidden_by_targets_(std::move(hidden_by_targets)) {}

  // Takes up what the store remembers, and saves there from now on. The caller has the state
  // locked.
  void keep_in(Store& store);
  // Takes it up and saves nothing. Does nothing after keep_in().
  void recall(Store& store);

  // Returns whether they differ from those so far.
  bool use_entries(const PipelineConfig& config);

  // The `to` of the entry that takes this table to that target, if one does.
  std::optional<TableName> target_table_of(const TableName& table, const std::string& target) const;

  // Looks at the tables that have entries, and at those of `listed` that wildcards take or exclude.
  // `records` tell of tables from before it remembered any. Returns the tables whose restrictions
  // have changed.
  std::set<TableName> survey(const std::set<TableName>& listed,
                             std::span<const EntityRecord> records, Stop stop);

  // Gives each entity the rules that its table had at the last survey.
  void bequeath(std::span<Entity> entities, std::span<const EntityRecord> records) const;

  // Describes the entity's table, and gives the entity the rules of the table so described.
  // `before` is its saved shape. Throws Error "source.table_missing".
  TableSchema settle(Entity& entity, const std::optional<SavedSchema>& before, Store& store,
                     Stop stop);

  // Throws SchemaChanged if the entity's name now leads to data with other restrictions than when
  // it was settled with `table`. Rows that were read before the call are otherwise safe to send.
  void confirm(const Entity& entity, const TableSchema& table, Stop stop);

 private:
  // These need the lock.
  bool is_idle() const { return known_.empty() && !rules_.restricts_anything(); }
  void take_up(Store& store);
  std::set<TableName> update(std::vector<KnownTable> known);
  void follow_copied_collections(std::vector<KnownTable>& known) const;
  void remember(std::vector<KnownTable> known);

  struct Sighting {
    KnownTable table;
    std::string family;
  };
  // Nothing if the name no longer leads to `table`.
  std::optional<Sighting> look_at(const TableSchema& table, Stop stop);

  Source& source_;
  const std::vector<EventTarget::HiddenColumns> hidden_by_targets_;

  mutable std::mutex mutex_;
  Store* store_ = nullptr;
  std::vector<EntityConfig> entries_;
  RuleIndex rules_;
  std::vector<KnownTable> known_;
  std::set<TableName> restricted_;  // The names of those that have restrictions, and are not gone.
  std::vector<TableOutline> look_;  // That of the last survey.
  std::set<std::string> seen_;      // The identities in the one before, or else in the records.
  std::map<TableName, std::vector<Restriction>> surveyed_;  // What it found. Lanes may know more.
};

// For entities of one pipeline that were resolved with no server: the same, with the rules that
// their tables have now. Saves nothing.
std::vector<Entity> with_inherited_rules(std::vector<Entity> entities,
                                         std::span<const EntityRecord> records, Store& store,
                                         Stop stop);

}  // namespace rowtide
