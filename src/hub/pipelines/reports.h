#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/pipeline/operations.h"
#include "engine/pipeline/preflight.h"
#include "hub/json.h"

// The engine's findings as JSON, which the commands and the API share.

namespace rowtide {

void to_json(Json& out, const EntityStatus& status);

}  // namespace rowtide

namespace rowtide::supervisor {

Json failure(std::span<const Problem> problems);
void add_checks(Json& list, const std::string& subject, const std::vector<Check>& checks);
Json checks_of(const Preflight& preflight);
Json plan_of(const Preflight::EntityPlan& plan);
Json comparison_of(const Verification& verification, CompareMode mode);
// What a retry did with an entity's quarantine, in which `left` rows are now.
Json retry_of(const Entity& entity, std::size_t left);

// As "1 row" or "2 rows".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace rowtide::supervisor
