#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mapping/rules.h"
#include "sdk/source.h"
#include "sdk/target.h"

namespace rowtide {

// What all columns share that the user said nothing about. It names no column.
inline Shared<ColumnRule> no_rule() {
  static const Shared<ColumnRule> none = ColumnRule{};
  return none;
}

// How one source table becomes one target table.
struct Mapping {
  // Where a target column's values come from.
  struct Origin {
    std::optional<std::size_t>
        input;  // Index into `selection.columns`; absent for a constant or NULL.
    Shared<ColumnRule> rule = no_rule();
  };

  // What to read: the key, the columns that are written, and those that `where` tests.
  Selection selection;
  // The source never lets two rows share the key, even in the middle of a statement.
  bool key_is_enforced = true;
  // The log cannot name the table's rows by a key, because it has none or no replica identity. So
  // where the log does not give a whole row, all rows are replaced from a snapshot.
  bool is_reloaded = false;
  std::string where;

  TableMapping target;
  std::vector<Origin> origins;  // One for each of `target.columns`.

  // A warning for each declared loss, and a failure for each thing that makes it unusable.
  std::vector<Check> checks;
};

// What a Mapping is built from.
struct MappingRequest {
  std::string owner;  // See TableMapping::owner.
  const TableSchema& source;
  const MappingRules& rules;
  // The target table, if it exists. Its columns are then matched by name and keep their types.
  const std::optional<TargetTable>& existing;
  // Other entities write to the same target table, so constant columns join the key and the scope.
  bool shares_table = false;
  bool may_reload = false;  // If not, a table with no key is refused.
};

// Applies the user's rules and proposes the rest. What is wrong with the rules is reported in
// `checks`; only a failure to reach the target is thrown.
Mapping build_mapping(const MappingRequest& request, Target& target, Stop stop);

// Builds only Mapping::selection and its checks, which needs no call to the target's server.
Mapping build_selection(const MappingRequest& request, Target& target);

// Equal for rules that turn the same source rows into the same target rows. Holds no secret.
std::string fingerprint(const MappingRules& rules);

// Whether `wider` holds every value of `narrower` with the same canonical encoding.
bool widens(const Type& narrower, const Type& wider);

}  // namespace rowtide
