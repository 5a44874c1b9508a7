#include "config/report.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/nearest.h"

namespace rowtide {

void Report::add(int line, Problem problem) {
  if (!file_.empty()) {
    problem.summary = line == 0 ? fmt::format("{}: {}", file_, problem.summary)
                                : fmt::format("{}, line {}: {}", file_, line, problem.summary);
  }
  std::pair entry(line, std::move(problem));
  if (full() || std::ranges::find(problems_, entry) != problems_.end()) return;
  problems_.insert(std::ranges::upper_bound(problems_, line, {}, &decltype(entry)::first),
                   std::move(entry));
}

void Report::add(int line, std::string code, std::string summary, std::string fix) {
  add(line, {.code = std::move(code), .summary = std::move(summary), .fix = std::move(fix)});
}

bool Report::full() const {
  constexpr std::size_t most_problems = 100;
  return problems_.size() >= most_problems;
}

void Report::throw_if_any() const {
  if (problems_.empty()) return;
  std::vector<Problem> problems;
  problems.reserve(problems_.size() + 1);
  for (const auto& [line, problem] : problems_) problems.push_back(problem);
  if (full()) {
    problems.push_back({.code = "config.too_many_problems",
                        .summary = "There may be more problems than these.",
                        .fix = "Mend these, and try again."});
  }
  throw Error(std::move(problems));
}

void refuse_config(std::string code, std::string summary, std::string fix) {
  throw Error({.code = std::move(code), .summary = std::move(summary), .fix = std::move(fix)});
}

std::string shown(std::string_view name) {
  constexpr std::size_t longest = 200;
  const bool suspect = name.size() > longest || name.find_first_of(":@=") != std::string::npos ||
                       std::ranges::any_of(name, [](unsigned char c) { return c < ' '; });
  return suspect ? "(not shown, as it may hold a secret)" : fmt::format("`{}`", name);
}

std::string suggest(std::string_view typed, const std::vector<std::string>& valid) {
  const std::string guess = did_you_mean(typed, valid, "");
  return fmt::format("{}{}Valid here: {}.", guess, guess.empty() ? "" : " ",
                     absl::StrJoin(valid, ", "));
}

}  // namespace rowtide
