#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/problem.h"
#include "clients/bson/bson.h"
#include "sdk/checks.h"

namespace rowtide::mongodb {

// The server's codes that callers react to.
inline constexpr std::int64_t unauthorized = 13;
inline constexpr std::int64_t namespace_exists = 48;
inline constexpr std::int64_t write_conflict = 112;
inline constexpr std::int64_t object_too_large = 10334;
inline constexpr std::int64_t duplicate_key = 11000;

// A command that the server answered with a refusal.
class Refusal : public Error {
 public:
  Refusal(std::int64_t code, std::string_view message);

  std::int64_t code() const { return code_; }

 private:
  std::int64_t code_;
};

Problem connection_problem(std::string_view message);
// `auth_source` is the database that the user was looked for in.
Problem login_problem(std::string_view message, std::string_view auth_source);
Problem settings_problem(std::string_view message);

// For an entry of a reply's writeErrors. If its row is at fault, the problem quotes no value.
Problem write_problem(BsonView write_error);
// For a reply's writeConcernError.
Problem write_concern_problem(BsonView error);

// The check fails if `find_problem` returns a problem or throws one.
Check check_finding(const std::string& name, const auto& find_problem) {
  try {
    return check_that(name, find_problem());
  } catch (const Error& error) {
    return Check::failed(name, error.problem());
  }
}

}  // namespace rowtide::mongodb
