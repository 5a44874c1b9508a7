#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/rules/rule_index.h"
#include "state/store/records.h"

// How restrictions follow a source's data from one look at its catalog to the next. A table has
// those of its present name, keeps those that it had, takes over those of the table that had its
// name, and shares those of its parents and its partitions.

namespace rowtide {

enum class Lapsed : std::uint8_t {
  keep,
  // The user has taken a rule from a table that it was still written for, and so has lifted it.
  lift,
};

// One for each of `look`, in its order.
std::vector<KnownTable> follow_restrictions(std::span<const KnownTable> known,
                                            std::span<const TableOutline> look,
                                            const RuleIndex& rules, Lapsed lapsed);

// The table that an entity last wrote from, with what the rules hid of it then.
KnownTable known_from(const TableName& name, const SavedSchema& shape, const RuleIndex& rules);

// Adds the restrictions of `more` to those of the same table in `known`, or else adds the table.
void merge_known(std::vector<KnownTable>& known, KnownTable more);

}  // namespace rowtide
