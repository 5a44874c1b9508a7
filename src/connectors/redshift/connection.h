#pragma once

#include <string>
#include <string_view>

#include "base/problem.h"
#include "clients/pg/errors.h"
#include "clients/pg/session.h"

namespace rowtide::redshift {

// A statement failed, and its transaction has not committed.
class ServerError : public Error {
 public:
  ServerError(const pg::Diagnostics& diagnostics, std::string_view server);

  // Whether it lost to another transaction, so that running it all again may pass.
  bool is_conflict() const { return is_conflict_; }

  // Whether Rowtide knows nothing about this kind of failure.
  bool is_unforeseen() const;

 private:
  const pg::Advice* advice_;
  bool is_conflict_;
};

// Throws ServerError for a statement that fails.
const pg::Flavour& flavour();

// `reason` follows "The value".
Problem refused_value(std::string column, std::string_view reason);

using pg::Clock;
using pg::Record;
using pg::Result;

// A session that prints times in UTC and doubles exactly. A statement that fails throws
// ServerError.
class Connection : public pg::Session {
 public:
  Connection(const Endpoint& endpoint, Stop stop);

  // The one value that `expression` gives.
  std::string select(const std::string& expression, Stop stop);
  bool is_true(const std::string& condition, Stop stop) {
    return select(condition, stop).starts_with('t');
  }

  // As the system views show it.
  const std::string& pid() const { return pid_; }

 private:
  std::string pid_;
};

}  // namespace rowtide::redshift
