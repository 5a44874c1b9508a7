#pragma once

#include "hub/json.h"

// A pipeline's status, in the form that a hub's API gives it, as text for people.

namespace rowtide::cli {

void print_summary(const Json& pipeline);
// Leaves out a problem that is `common_problem`.
void print_entity(const Json& entity, const Json& common_problem);
// The summary, and its entities with those that need a look last.
void print_status(const Json& pipeline);

}  // namespace rowtide::cli
