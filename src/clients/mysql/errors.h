#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/problem.h"

namespace rowtide::mysql {

// An error or a warning, from the server or the driver. Its message may quote a row's values.
struct Diagnostic {
  unsigned number = 0;
  std::string state;  // SQLSTATE. Empty for a warning.
  std::string message;
};

namespace error_number {
inline constexpr unsigned database_denied = 1044;
inline constexpr unsigned no_such_session = 1094;
inline constexpr unsigned not_own_session = 1095;
inline constexpr unsigned unknown_variable = 1193;
inline constexpr unsigned lock_wait_timeout = 1205;
inline constexpr unsigned deadlock = 1213;
}  // namespace error_number

// A failure that the server or the driver reported, with its error number.
class ServerError : public Error {
 public:
  ServerError(Diagnostic diagnostic, Problem problem);
  explicit ServerError(const Diagnostic& diagnostic);

  const Diagnostic& diagnostic() const { return diagnostic_; }
  bool is(unsigned number) const { return diagnostic_.number == number; }

 private:
  Diagnostic diagnostic_;
};

// For a statement that carries no rows.
Problem statement_problem(const Diagnostic& diagnostic);
// `where` is host:port.
Problem connect_problem(const Diagnostic& diagnostic, std::string_view where);
// For a statement that carries rows of `columns`. It repeats none of their values.
Problem write_problem(const Diagnostic& diagnostic, std::span<const std::string> columns);

// Whether a warning is about the statement's form, and says nothing of its rows.
bool is_harmless(const Diagnostic& warning);
// Whether the connection is of no more use.
bool ends_session(const Diagnostic& diagnostic);

// `reason` completes "The value ...".
Problem refused_value(std::string column, std::string_view reason);
Problem wrong_server(std::string summary, std::string cause, std::string fix);

}  // namespace rowtide::mysql
