#pragma once

#include <string>
#include <string_view>

#include "clients/pg/session.h"

namespace rowtide::redshift {

// A statement failed, and its transaction has not committed.
class ServerError : public Error {
 public:
  ServerError(const pg::Diagnostics& diagnostics, std::string_view server);

  // Whether it lost to another transaction, so that running it all again may pass.
  bool is_conflict() const { return is_conflict_; }

 private:
  bool is_conflict_;
};

// Throws ServerError for a statement that fails.
const pg::Flavour& flavour();

// `reason` follows "The value".
Problem refused_value(std::string column, std::string_view reason);

}  // namespace rowtide::redshift
