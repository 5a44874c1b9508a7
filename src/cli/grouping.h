#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "hub/json.h"

// Showing many findings of one kind as one. With --verbose, nothing is grouped.

namespace rowtide::cli {

// Prints checks, which are in the form of `check --json`: those that passed, then the warnings, and
// the failures last. `tables` are the pipeline's, which the names of the source's checks mention.
void print_checks(const Json& checks, const std::set<std::string>& tables);

// Keeps the first few problems of each code, and follows them with a count of the rest.
std::vector<Problem> without_repeats(std::span<const Problem> problems);

}  // namespace rowtide::cli
