#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/problem.h"

namespace rowtide {

// A check that fails if there is a problem, and passes otherwise.
inline Check check_that(std::string name, std::optional<Problem> problem) {
  if (!problem) return Check::passed(std::move(name));
  return Check::failed(std::move(name), std::move(*problem));
}

// Runs `work`, and adds a failed check for each problem that it throws. Returns whether it passed.
bool attempt(const std::string& name, std::vector<Check>& checks, const auto& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    for (const Problem& problem : error.problems()) checks.push_back(Check::failed(name, problem));
    return false;
  }
}

// The same, and adds a passed check if there was no problem.
void check_by_trying(const std::string& name, std::vector<Check>& checks, const auto& work) {
  if (attempt(name, checks, work)) checks.push_back(Check::passed(name));
}

}  // namespace rowtide
