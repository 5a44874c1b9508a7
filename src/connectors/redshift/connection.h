#pragma once

#include "clients/pg/session.h"
#include "connectors/redshift/errors.h"

namespace rowtide::redshift {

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
};

}  // namespace rowtide::redshift
