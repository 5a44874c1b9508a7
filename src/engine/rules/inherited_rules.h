#pragma once

#include <optional>
#include <vector>

#include "engine/entity.h"
#include "engine/rules/rule_index.h"

namespace rowtide {

// Sets the entity's rules to those of its own entry, plus the rules behind its table's
// restrictions. `before` is its saved schema. `now` is its table if that has just been described,
// or else null.
void inherit_rules(Entity& entity, const KnownTable& table, const RuleIndex& rules,
                   const Shared<SavedSchema>& before, const TableSchema* now);

// Adds to the checks of an entity's mapping the failures and warnings about its inherited rules.
std::vector<Check> with_inheritance(const Entity& entity, std::vector<Check> checks);

}  // namespace rowtide
