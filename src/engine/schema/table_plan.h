#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "mapping/mapping.h"

namespace rowtide {

// What must be done to make an entity's target table fit its source table, given both as they are
// now. `check` and `plan` show it and a lane carries it out, so the three cannot disagree.
struct TablePlan {
  Mapping mapping;                   // As it will be after the alterations.
  std::optional<TargetTable> table;  // Likewise. Absent if it has yet to be made.
  TargetPlan target;
  std::vector<Alteration> alterations;
  SavedSchema interim;          // See Evolution::interim.
  bool replaces_table = false;  // In place of alterations, it is dropped and made again.
  std::vector<Check> checks;    // The entity's own, the mapping's and the plan's.
  SavedSchema saved_schema;     // To save once the target fits.

  std::string resync_reason;  // Empty if the rows on the target stay right.
  Sweep sweep = Sweep::none;  // That must follow the copy.
  Mend mend;                  // For parts of the table, whatever becomes of the whole.
  std::vector<int> filled;    // New source columns whose old values the alterations bring.
  bool source_changed = false;
  std::string change;  // If so, what has changed, in words. Empty if no column or key has.
  bool layout_changed = false;

  bool usable() const;
  // The plan's DDL and the alterations, for people.
  std::vector<std::string> statements(Target& system) const;
};

// Changes nothing. `before` is absent for an entity that has not started. The target is asked
// unless its table has been `described` a moment ago.
TablePlan plan_table(const Entity& entity, const TableSchema& listed,
                     const Shared<SavedSchema>& before, Stop stop,
                     std::optional<std::optional<TargetTable>> described = std::nullopt);

// Maps as much as can be told while the target is out of reach: the columns to read, and any faults
// in the rules.
Mapping map_source_side(const Entity& entity, const TableSchema& listed,
                        const Shared<SavedSchema>& before, Stop stop);

// Whether other entities write to its table, and no constant marks its own rows.
bool shares_table_unmarked(const Entity& entity, const TableMapping& mapping);
// Throws unless emptying, resync and verify can tell the entity's rows from others'.
void require_own_rows(const Entity& entity, const TableMapping& mapping);

}  // namespace rowtide
