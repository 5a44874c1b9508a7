#pragma once

#include <string>

#include "clients/bson/bson.h"
#include "sdk/query.h"

namespace rowtide::mongodb {

struct QueryCommand {
  std::string database;  // Empty unless the query names one.
  Bson command;
};

// A `find` or an `aggregate` that cannot write, whose first batch has one document more than the
// query's limit at most. Throws Error "query.invalid" or "query.not_read_only".
QueryCommand command_for(const Query& query);

}  // namespace rowtide::mongodb
