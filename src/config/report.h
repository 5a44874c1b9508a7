#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"

namespace rowtide {

// Gathers the problems of one pipeline, so that the user sees them together.
class Report {
 public:
  // `file` is empty for a pipeline given on the command line.
  explicit Report(std::string file) : file_(std::move(file)) {}

  // `line` counts from 1, and is 0 where there is none. Drops a problem that it already has.
  void add(int line, Problem problem);
  void add(int line, std::string code, std::string summary, std::string fix);

  // Runs `step`, and keeps the Error that it throws. Returns whether there was none.
  bool attempt(int line, const auto& step) {
    try {
      step();
      return true;
    } catch (const Error& error) {
      for (const Problem& problem : error.problems()) add(line, problem);
      return false;
    }
  }

  // Each with its line.
  const std::vector<std::pair<int, Problem>>& problems() const { return problems_; }
  // Whether it has reached its limit, and drops further problems.
  bool full() const;
  // Throws the problems as one Error, in the order of their lines.
  void throw_if_any() const;

 private:
  std::string file_;
  std::vector<std::pair<int, Problem>> problems_;
};

[[noreturn]] void refuse_config(std::string code, std::string summary, std::string fix);

// A name that the user typed, between backticks. A name that looks like a URL, or like a key run
// together with its value, may hold a secret and is replaced by a note.
std::string shown(std::string_view name);

// "Did you mean `x`? Valid here: x, y, z." It asks only if one of them is near.
std::string suggest(std::string_view typed, const std::vector<std::string>& valid);

}  // namespace rowtide
