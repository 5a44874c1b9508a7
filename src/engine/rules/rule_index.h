#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/pipeline.h"
#include "sdk/catalog.h"
#include "sdk/events.h"
#include "state/store/records.h"

namespace rowtide {

// What a pipeline's entries and targets keep back, looked up by the names that they are written
// for. It knows nothing of the source.
class RuleIndex {
 public:
  RuleIndex() = default;
  // The entries' tables must have their schemas. `hidden_by_targets` has no null function.
  RuleIndex(const std::vector<EntityConfig>& entries,
            std::vector<EventTarget::HiddenColumns> hidden_by_targets);

  // The table's own entry, or else the wildcard that takes it, or else null.
  const EntityConfig* entry_for(const TableName& table, const std::string& target) const;
  bool takes(const TableName& table) const;
  // Whether a wildcard's `exclude` matches it. Not being included does not count.
  bool excludes(const TableName& table, const std::string& target) const;
  bool excludes(const TableName& table) const;
  // The tables that have entries of their own.
  std::vector<TableName> named_tables() const;

  bool restricts_anything() const { return restricts_by_pattern_ || !restricted_.empty(); }
  // Whether a table with another name than this could have restrictions.
  bool restricts_other_than(const TableName& table) const;

  // Those that the table has by its present names.
  std::vector<Restriction> restrictions_of(const TableOutline& table) const;
  // The mask or skip that a restriction of a column points at, for this target. Null if it is gone.
  const ColumnRule* rule_for(const Restriction& restriction, const std::string& target) const;
  // Whether what it points at is still in the pipeline.
  bool upholds(const Restriction& restriction) const;

 private:
  std::map<EntityKey, EntityConfig> named_;
  std::vector<EntityConfig> wildcards_;  // Those of one schema first.
  std::vector<EventTarget::HiddenColumns> hidden_by_targets_;
  std::set<std::string> targets_;
  std::set<TableName> restricted_;  // By their own entries.
  bool restricts_by_pattern_ = false;
};

}  // namespace rowtide
