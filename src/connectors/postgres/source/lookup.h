#pragma once

#include <string>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/transcoder.h"
#include "sdk/source.h"
#include "sdk/sql/dialect.h"

namespace rowtide::postgres {

// What reading a table's rows takes. It borrows all of them from the source.
struct ReadContext {
  const Endpoint& endpoint;
  ConnectionPool& pool;
  ConnectionPool& catalog;
  Transcoder& transcoder;
};

// Good for naming columns, but not for casting or comparing their values.
sql::Table selected_table(const Selection& selection);
// A condition that leaves out the rows of Selection::omitted_parts.
std::string within_wanted_parts(const Selection& selection);

// The rows that have these keys, as they are now.
void read_by_key(const ReadContext& context, const Selection& selection, const Rows& keys,
                 BatchLimit limit, const RowSink& sink, Stop stop);

}  // namespace rowtide::postgres
