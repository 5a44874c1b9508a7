#pragma once

#include <string>
#include <string_view>

#include "clients/pg/connection.h"

namespace rowtide::postgres {

// Who runs a server. A managed service gives its users no superuser, and has its own ways to do
// what one would. Each function gives the fix of a problem.
class Provider {
 public:
  // Knows a service by the roles and settings that it installs.
  Provider(Connection& connection, Stop stop);

  std::string enable_logical_decoding() const;
  std::string allow_replication(const std::string& role) const;
  std::string raise_limit(std::string_view setting) const;  // It ends a sentence.
  std::string run_as_administrator(std::string_view script) const;

  struct Service;

 private:
  const Service* service_;
};

}  // namespace rowtide::postgres
