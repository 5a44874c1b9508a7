#pragma once

#include <memory>
#include <vector>

#include "engine/schema/table_plan.h"
#include "sdk/table_target.h"

namespace rowtide {

// On a target with transactions, the checkpoints of tables with no key are rows of one ordinary
// table in their own schema. See docs/formats.md.

// Adds to a plan what its entity needs of that table, if anything. Changes nothing on the target.
void plan_checkpoint_table(const Entity& entity, TablePlan& table_plan, std::vector<Check>& checks,
                           Stop stop);

// Makes the table if it is missing. The result writes through `session`, and borrows it.
std::unique_ptr<TargetCheckpoint> open_checkpoint_table(const Entity& entity, TableSession& session,
                                                        Stop stop);

}  // namespace rowtide
