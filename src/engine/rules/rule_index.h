#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "config/pipeline.h"
#include "sdk/event_target.h"
#include "sdk/source_catalog.h"
#include "state/store/records.h"

namespace rowtide {

// The masks, skips, filters and exclusions of a pipeline's entries and targets, looked up by the
// table names that they were written for. It never asks the source.
class RuleIndex {
 public:
  RuleIndex() = default;
  // The entries' tables must have their schemas. `hidden_by_targets` has no null function.
  RuleIndex(const std::vector<EntityConfig>& entries, std::vector<HiddenColumns> hidden_by_targets);

  // The table's own entry, or else the wildcard that takes it, or else null.
  const EntityConfig* entry_for(const TableName& table, const std::string& target) const;
  bool takes(const TableName& table) const;
  // Whether a wildcard's `exclude` matches the table. Merely not being included does not count.
  bool excludes(const TableName& table, const std::string& target) const;
  bool excludes(const TableName& table) const;
  // The tables that have entries of their own.
  std::vector<TableName> named_tables() const;

  bool restricts_anything() const { return restricts_by_pattern_ || !restricted_.empty(); }
  // Whether a table with another name than this could have restrictions.
  bool restricts_other_than(const TableName& table) const;

  // The restrictions that apply to the table under its present name and column names.
  std::vector<Restriction> restrictions_of(const TableOutline& table) const;
  // The mask or skip that a restriction of a column points at, for this target. Null if it is gone.
  const ColumnRule* rule_for(const Restriction& restriction, const std::string& target) const;
  // Whether the rule behind the restriction is still in the pipeline.
  bool upholds(const Restriction& restriction) const;

 private:
  std::map<EntityKey, EntityConfig> named_;
  std::vector<EntityConfig> wildcards_;  // Wildcards of one schema come before those of any schema.
  std::vector<HiddenColumns> hidden_by_targets_;
  std::set<std::string> targets_;
  std::set<TableName> restricted_;  // The tables that their own entries restrict.
  bool restricts_by_pattern_ = false;
};

// What to do with a restriction whose rule is no longer in the pipeline.
enum class Lapsed : std::uint8_t {
  keep,
  // Lift it if the user removed the rule from the table that still has the data.
  lift,
};

// Carries restrictions from the `known` tables over to the present `outlines`, and returns a table
// for each outline, in order. A table has the restrictions of its present name, keeps those that it
// had, takes over those of the table that had its name, and shares those of its parents and
// partitions.
std::vector<KnownTable> follow_restrictions(std::span<const KnownTable> known,
                                            std::span<const TableOutline> outlines,
                                            const RuleIndex& rules, Lapsed lapsed);

// The table of an entity's saved schema, with the restrictions that the rules gave it then.
KnownTable known_from(const TableName& name, const SavedSchema& saved, const RuleIndex& rules);

// Adds the restrictions of `more` to those of the same table in `known`, or else adds the table.
void merge_known(std::vector<KnownTable>& known, KnownTable more);

}  // namespace rowtide
