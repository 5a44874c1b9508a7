#pragma once

#include <cstdint>
#include <string>

#include "clients/bson/bson.h"
#include "sdk/query.h"

namespace rowtide::mongodb {

// A user's query as a command for the server.
struct QueryCommand {
  // What makes the rows of the result.
  enum class Answer : std::uint8_t {
    documents,    // The cursor's first batch.
    count,        // The same, but an empty batch stands for a 0 under `column`.
    values,       // Those of a `distinct`, under `column`.
    value_count,  // How many of them there are.
    estimate,     // The number in the reply to a `count`.
    databases,
    whole_reply,  // As one row.
  };

  std::string database;  // Empty unless the query names one.
  Bson command;
  Answer answer = Answer::documents;
  std::string column;
};

// Translates a query in the shell's syntax into a command that cannot write. The first batch of its
// cursor has at most one document more than the query's limit. Throws Error "query.invalid" or
// "query.not_read_only".
QueryCommand command_for(const Query& query);

}  // namespace rowtide::mongodb
