#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/blueprint.h"

// Values that Rowtide wrote to a target table before a rule came to hide them.

namespace rowtide {

using WrittenColumns = std::vector<OwnershipRecord::Column>;

// Adds the blueprint's columns, and forgets those that the table no longer has.
void note_written_columns(WrittenColumns& written, const Blueprint& blueprint);

// Whether a column that is masked now was last written with another mask, or with none.
bool has_new_mask(const WrittenColumns& written, const Blueprint& blueprint);

// The target columns that are no longer written, and still hold values of a source column that is
// now skipped or masked. No copy would overwrite those.
std::vector<std::string> exposed_columns(const WrittenColumns& written, const Blueprint& blueprint);

// Adds these columns of the blueprint's table to `mapping`, with NULL in every row.
Mapping with_null_columns(Mapping mapping, std::span<const std::string> names,
                          const Blueprint& blueprint, Target& target, Stop stop);

}  // namespace rowtide
