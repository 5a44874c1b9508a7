#pragma once

#include <cstdint>
#include <vector>

#include "engine/pipeline/preflight.h"
#include "hub/pipelines/draft.h"

namespace rowtide::supervisor {

enum class Emptying : std::uint8_t { unconfirmed, confirmed };

// Throws unless the pipeline can go from `before` to `after`. Only what differs is checked, so a
// pause needs no server. `before` is null for a new pipeline, and for one that does not load.
void review(const Draft* before, Draft& after, Emptying emptying, PipelineState& state, Stop stop);

// The entities of `after` that are new or changed, or whose source or target is. Like review(), it
// throws if a changed connection fails its checks.
std::vector<Entity> affected_entities(const Draft* before, Draft& after, Stop stop);

// Whether the drafts differ only in their entities and schedules.
bool have_same_systems(const Draft& one, const Draft& other);
// The entities of `before` that `after` removes or changes.
std::set<EntityKey> disturbed_entities(const Draft& before, const Draft& after);

// Checks the entities, and throws the failures. A wildcard's dropped table is not a failure.
Preflight require_fit(const std::vector<Entity>& entities, PipelineState& state, Purpose purpose,
                      Stop stop);
// Throws a hub::Conflict that names the `emptied` tables, if there are any and the user has not
// confirmed it.
void require_confirmed(const std::vector<std::string>& emptied, Emptying emptying);
// Throws hub::Conflict unless all of the entities are on hold, or with `is_held` false, none is.
void require_hold(const std::vector<Entity>& entities, bool is_held);

}  // namespace rowtide::supervisor
