#pragma once

#include <cstdint>
#include <vector>

#include "engine/pipeline/preflight.h"
#include "hub/pipelines/draft.h"

namespace rowtide::supervisor {

enum class Emptying : std::uint8_t { unconfirmed, confirmed };

// Throws unless the pipeline can go from `before` to `after`. Only what differs is checked, so a
// pause needs no server. `before` is null for a new pipeline, and for one that no longer loads.
void review(const Draft* before, Draft& after, Emptying emptying, PipelineState& state, Stop stop);

// The entities of `after` that are new or changed, or whose source or target is. Like review(), it
// throws if a changed connection fails its checks.
std::vector<Entity> affected_entities(const Draft* before, Draft& after, Stop stop);

// Whether they differ in nothing but their entities.
bool have_same_systems(const Draft& one, const Draft& other);
// Those of `before` that `after` lacks or has otherwise.
std::set<EntityKey> disturbed_entities(const Draft& before, const Draft& after);

// Throws the failures. A wildcard's table that has been dropped is none.
void require_fit(Preflight preflight);
// Throws a 409 that names the tables, if there are any.
void require_no_emptying(const std::vector<std::string>& tables);

}  // namespace rowtide::supervisor
