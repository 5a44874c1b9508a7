#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/schema/table_plan.h"

// Values that Rowtide wrote to a target table before a rule came to hide them.

namespace rowtide {

using WrittenColumns = std::vector<OwnershipRecord::Column>;

// Adds the plan's columns, and forgets those that the table no longer has.
void note_written_columns(WrittenColumns& written, const TablePlan& table_plan);

// Whether a column that is masked now was last written with another mask, or with none.
bool has_new_mask(const WrittenColumns& written, const TablePlan& table_plan);

// The target columns that are no longer written, and still hold values of a source column that is
// now skipped or masked. No copy would overwrite those.
std::vector<std::string> exposed_columns(const WrittenColumns& written,
                                         const TablePlan& table_plan);

// Adds these columns of the plan's table to `mapping`, with NULL in every row.
Mapping with_null_columns(Mapping mapping, std::span<const std::string> names,
                          const TablePlan& table_plan, Target& target, Stop stop);

}  // namespace rowtide
