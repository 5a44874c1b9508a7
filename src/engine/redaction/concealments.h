#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "mapping/mapping.h"
#include "model/change.h"
#include "sdk/concealment.h"

// What an entity hides of its table's columns, and how it finds its own values in a layout that
// capture has redacted. Capture and the lanes both use these functions, so they agree on each mask.

namespace rowtide {

// Whether the entity's rules or its target's settings could hide a column.
bool may_conceal(const Entity& entity);

// How the entity hides this column. Nothing if it needs the source's own values. The column must be
// neither in the entity's key nor tested by its `where`.
std::optional<Concealment> concealment_of(const Entity& entity, const Column& column,
                                          const ColumnRule& rule,
                                          std::span<const SavedSchema::FormerName> former_names);

// The Concealment::mask of a selected column. Empty if only the source's own values will do.
std::string mask_of_input(const Entity& entity, const Mapping& mapping, std::size_t input,
                          std::span<const SavedSchema::FormerName> former_names);

// Whether a filter may read a column of this name.
bool is_tested(const std::string& where, const std::string& column);

// The columns that the source logged, each once.
Layout source_layout(const Layout& layout);

// The index at which a layout has a column's values, unmasked or under this mask. Nothing if the
// entry was written under rules that dropped them, so that they must be read from the source.
std::optional<std::size_t> place_of_values(const Layout& layout, const std::string& name,
                                           const std::string& mask);

}  // namespace rowtide
