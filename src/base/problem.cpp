#include "base/problem.h"

#include <algorithm>
#include <utility>

namespace rowtide {

std::string to_string(const Problem& problem) {
  std::string line = problem.summary + " [" + problem.code + "]";
  if (!problem.cause.empty()) line += " Cause: " + problem.cause;
  if (!problem.fix.empty()) line += " Fix: " + problem.fix;
  std::ranges::replace(line, '\n', ' ');
  return line;
}

Error::Error(Problem problem) : Error(std::vector{std::move(problem)}) {}

Error::Error(std::vector<Problem> problems)
    : std::runtime_error(to_string(problems.at(0))), problems_(std::move(problems)) {}

Problem problem_of(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return error->problem();
  return {.code = "internal",
          .summary = "Rowtide met an error that it has no advice for.",
          .cause = exception.what(),
          .fix = "If it repeats, report it with the log."};
}

Check Check::passed(std::string name) { return {.name = std::move(name)}; }

Check Check::warning(std::string name, Problem problem) {
  return {std::move(name), Outcome::warning, std::move(problem)};
}

Check Check::failed(std::string name, Problem problem) {
  return {std::move(name), Outcome::failed, std::move(problem)};
}

std::vector<Problem> problems_with(Check::Outcome outcome, std::span<const Check> checks) {
  std::vector<Problem> problems;
  for (const Check& check : checks) {
    if (check.outcome == outcome) problems.push_back(check.problem);
  }
  return problems;
}

void require_passed(std::span<const Check> checks) {
  auto failures = problems_with(Check::Outcome::failed, checks);
  if (!failures.empty()) throw Error(std::move(failures));
}

}  // namespace rowtide
