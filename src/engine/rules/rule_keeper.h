#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "engine/entity.h"
#include "engine/rules/rule_index.h"
#include "state/store/store.h"

namespace rowtide {

// Keeps masks, skips, filters and exclusions with the data that they were written for, whatever its
// table is called later (see follow_restrictions()). Safe to call from several threads.
//
// scan() only records what the catalog shows. Values are kept from a target by the lanes, each of
// which calls settle() when it opens its table and confirm() after each read. In a pipeline that
// restricts nothing, neither costs an extra query.
class RuleKeeper {
 public:
  RuleKeeper(Source& source, std::vector<HiddenColumns> hidden_by_targets)
      : source_(source), hidden_by_targets_(std::move(hidden_by_targets)) {}

  // Loads the known tables from the store, and saves them there from now on. The caller has the
  // state locked.
  void keep_in(Store& store);
  // Loads the known tables, and will not save them. Does nothing after keep_in().
  void recall(Store& store);

  // Takes the rules from the pipeline's entries. Returns whether they differ from the previous
  // ones.
  bool use_entries(const PipelineConfig& config);

  // The `to` of the entry that takes this table to that target, if one does.
  std::optional<TableName> target_table_of(const TableName& table, const std::string& target) const;

  // Reads from the catalog the tables that have entries, and those of `listed` that wildcards take
  // or exclude. The saved schemas in `records` stand in for tables that were never recorded here.
  // Returns the tables whose restrictions have changed.
  std::set<TableName> scan(const std::set<TableName>& listed, std::span<const EntityRecord> records,
                           Stop stop);

  // Gives each entity the rules that its table had at the last scan.
  void apply_inherited_rules(std::span<Entity> entities,
                             std::span<const EntityRecord> records) const;

  // Describes the entity's table, and gives the entity the rules of the table so described.
  // `before` is its saved schema, and `described` the table as it was a moment ago. Throws Error
  // "source.table_missing".
  TableSchema settle(Entity& entity, const Shared<SavedSchema>& before, Store& store, Stop stop,
                     std::optional<TableSchema> described = std::nullopt);

  // Throws SchemaChanged if the source table has been replaced, or has gained a parent or a part,
  // so that its restrictions differ from those that settle() found for `table`. Otherwise the rows
  // that were read before the call are safe to send.
  void confirm(const Entity& entity, const TableSchema& table, Stop stop);

 private:
  bool is_idle() const REQUIRES(mutex_) { return known_.empty() && !rules_.restricts_anything(); }
  void load(Store& store) REQUIRES(mutex_);
  std::set<TableName> update(std::vector<KnownTable> known) REQUIRES(mutex_);
  void follow_copied_collections(std::vector<KnownTable>& known) const REQUIRES(mutex_);
  void remember(std::vector<KnownTable> known) REQUIRES(mutex_);

  // One table's present restrictions, and its Inheritance::family.
  struct Inspection {
    KnownTable table;
    std::string family;
  };
  // Nothing if the name no longer leads to `table`.
  std::optional<Inspection> inspect(const TableSchema& table, Stop stop);

  Source& source_;
  const std::vector<HiddenColumns> hidden_by_targets_;

  mutable Mutex mutex_;
  Store* store_ GUARDED_BY(mutex_) = nullptr;
  std::vector<EntityConfig> entries_ GUARDED_BY(mutex_);
  RuleIndex rules_ GUARDED_BY(mutex_);
  std::vector<KnownTable> known_ GUARDED_BY(mutex_);
  // The known tables that have restrictions, and are not gone.
  std::set<TableName> restricted_ GUARDED_BY(mutex_);
  std::vector<TableOutline> outlines_ GUARDED_BY(mutex_);  // What the last scan read.
  // The tables of the scan before the last, and of the records.
  std::set<std::string> earlier_identities_ GUARDED_BY(mutex_);
  // What the last scan found. Lanes may since have added to `known_`.
  std::map<TableName, std::vector<Restriction>> scanned_ GUARDED_BY(mutex_);
};

// Returns entities of one pipeline, which were resolved without asking the source, with the rules
// that their tables have now. Saves nothing.
std::vector<Entity> with_inherited_rules(std::vector<Entity> entities,
                                         std::span<const EntityRecord> records, Store& store,
                                         Stop stop);

}  // namespace rowtide
