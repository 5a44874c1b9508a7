#pragma once

#include <string>

#include "clients/bson/bson.h"
#include "sdk/query.h"

namespace rowtide::mongodb {

// A user's query as a command for the server.
struct QueryCommand {
  std::string database;  // Empty unless the query names one.
  Bson command;
};

// Translates a query in the shell's syntax into a `find` or an `aggregate` that cannot write. Its
// first batch has at most one document more than the query's limit. Throws Error "query.invalid" or
// "query.not_read_only".
QueryCommand command_for(const Query& query);

const QueryLanguage& query_language();

}  // namespace rowtide::mongodb
