#pragma once

#include <optional>
#include <vector>

#include "engine/entity.h"
#include "engine/rules/rule_index.h"

namespace rowtide {

// Makes the entity's rules those of its own entry, and what the restrictions of its table point at.
// `before` is its saved shape, and `now` its table, if that has just been described.
void inherit_rules(Entity& entity, const KnownTable& table, const RuleIndex& rules,
                   const std::optional<SavedSchema>& before, const TableSchema* now);

// The checks of an entity's mapping, with what there is to say about inherited rules.
std::vector<Check> with_inheritance(const Entity& entity, std::vector<Check> checks);

}  // namespace rowtide
