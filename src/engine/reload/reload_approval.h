#pragma once

#include "engine/lane/entity_state.h"
#include "engine/lane/open_table.h"

namespace rowtide {

// To call before a load, which deletes every row that the source lacks. Throws NeedsApproval where
// a sweep of those rows would have waited for a person.
void confirm_reload(OpenTable& table, EntityState& state, Stop stop);

}  // namespace rowtide
