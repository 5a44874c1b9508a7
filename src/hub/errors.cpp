#include "hub/errors.h"

#include <fmt/core.h>

#include <algorithm>

namespace rowtide::hub {

NotFound not_found(const std::string& kind, const std::string& name) {
  return NotFound(Problem{.code = kind + ".not_found",
                          .summary = fmt::format("There is no {} {}.", kind, name),
                          .fix = "Check the name against the list."});
}

Conflict already_exists(const std::string& kind, const std::string& name) {
  return Conflict(Problem{.code = kind + ".exists",
                          .summary = fmt::format("The {} {} exists already.", kind, name),
                          .fix = "Change that one, or choose another name."});
}

Conflict changed_meanwhile(const std::string& kind, const std::string& name) {
  return Conflict(Problem{.code = kind + ".changed",
                          .summary = fmt::format("Somebody has changed {} meanwhile.", name),
                          .fix = "Read it again, and repeat the change."});
}

bool is_bad_input(std::span<const Problem> problems) {
  return std::ranges::all_of(
      problems, [](const Problem& problem) { return problem.code.starts_with("config."); });
}

}  // namespace rowtide::hub
