#pragma once

#include <string>
#include <string_view>

#include "base/problem.h"
#include "clients/pg/errors.h"

namespace rowtide::postgres {

using pg::Diagnostics;

namespace sqlstate {
inline constexpr std::string_view untranslatable_character = "22P05";
inline constexpr std::string_view not_null_violation = "23502";
inline constexpr std::string_view unique_violation = "23505";
inline constexpr std::string_view exclusion_violation = "23P01";
inline constexpr std::string_view undefined_table = "42P01";
inline constexpr std::string_view undefined_object = "42704";
inline constexpr std::string_view program_limit_exceeded = "54000";
inline constexpr std::string_view not_in_prerequisite_state = "55000";
inline constexpr std::string_view object_in_use = "55006";
inline constexpr std::string_view lock_not_available = "55P03";
}  // namespace sqlstate

// A statement failed. `server` is always the endpoint as to_string() shows it.
class ServerError : public Error {
 public:
  ServerError(Diagnostics diagnostics, std::string_view server);

  // Whether its SQLSTATE is this one, or in this two-character class.
  bool is(std::string_view state) const { return diagnostics_.sqlstate.starts_with(state); }
  // Whether the statement would pass with other values.
  bool blames_a_value() const;
  // The problem to report for a failed write. It blames one row if a value is at fault, and leaves
  // out the DETAIL, which can quote rows.
  Problem as_write_problem() const;

 private:
  Diagnostics diagnostics_;
};

// From libpq's verbose message about a connection that could not be made.
Problem connect_problem(std::string_view message, std::string_view server);
Problem connection_lost(std::string_view message, std::string_view server);
Problem went_silent(std::string_view cause, std::string_view server);
// `need` is what the pooler at `server` cannot pass on.
Problem pooler_problem(std::string_view server, std::string_view need, std::string_view cause);

// A fix that ends in SQL to run.
std::string run_as(std::string_view who, std::string_view script);

}  // namespace rowtide::postgres
