#pragma once

#include <vector>

#include "base/problem.h"
#include "hub/pipelines/draft.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::supervisor {

// Warns of each other pipeline that sends a table back to where this one reads it, unless both have
// `recursion_protection`. Asks no server.
std::vector<Check> check_for_loops(const Draft& draft, const Supervisor& all);

}  // namespace rowtide::supervisor
