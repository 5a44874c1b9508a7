#pragma once

#include <cstdint>
#include <exception>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace rowtide {

// What it takes for a failed operation to succeed.
enum class Retry : std::uint8_t {
  with_backoff,  // Likely to pass by itself.
  after_fix,     // Needs a person.
  without_row,   // One row of the batch is at fault; the others would pass.
};

// A failure or warning for the user, shown alike by every front end. Never holds secrets.
struct Problem {
  std::string code;     // Stable, as "area.what"; tests and docs refer to it.
  std::string summary;  // What failed, in the user's terms.
  std::string cause;    // What the server said.
  std::string fix;      // What to do next.
  Retry retry = Retry::after_fix;
  std::string column;  // With Retry::without_row: the target column at fault, where known.
  // With Retry::without_row: the row clashes with another row of the target, which may yet change.
  bool conflict = false;

  bool operator==(const Problem&) const = default;
};

// The whole problem on one line, for logs.
std::string to_string(const Problem& problem);

// The exception for every failure that the user should read about.
class Error : public std::runtime_error {
 public:
  explicit Error(Problem problem);
  // Several problems that the user should see together. `problems` is not empty.
  explicit Error(std::vector<Problem> problems);

  const Problem& problem() const noexcept { return problems_.front(); }
  const std::vector<Problem>& problems() const noexcept { return problems_; }

 private:
  std::vector<Problem> problems_;
};

// Thrown by any call whose stop token was triggered. Not a failure.
class Cancelled : public std::exception {
 public:
  const char* what() const noexcept override { return "cancelled"; }
};

// The problem of an Error, or an "internal" one for any other exception.
Problem problem_of(const std::exception& exception);

// The result of one named preflight check.
struct Check {
  enum class Outcome : std::uint8_t { passed, warning, failed };

  static Check passed(std::string name);
  static Check warning(std::string name, Problem problem);
  static Check failed(std::string name, Problem problem);

  std::string name;  // What was checked, as "wal_level is logical".
  Outcome outcome = Outcome::passed;
  Problem problem;  // Empty if it passed.
};

std::vector<Problem> problems_with(Check::Outcome outcome, std::span<const Check> checks);

// Throws the failed checks' problems as one Error, if there are any.
void require_passed(std::span<const Check> checks);

}  // namespace rowtide
