#pragma once

#include <vector>

#include "engine/safety/impact.h"

namespace rowtide {

// Returns warnings that say what the entity's next start will copy, overwrite and delete, and what
// it will wait for. Changes nothing. `store` is null for a pipeline that has no state.
std::vector<Check> forecast(const Entity& entity, const TablePlan& table_plan,
                            const EntityRecord& record, bool follows, Store* store,
                            const RowCounter& counter, Stop stop);

}  // namespace rowtide
