#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "connectors/singlestore/source/server.h"
#include "sdk/source.h"

// Rows are read with SELECT, or replayed from OBSERVE where their internal ids are wanted.

namespace rowtide::singlestore {

// Each read sees the latest commits: the server has no isolation above READ COMMITTED.
std::unique_ptr<Snapshot> make_snapshot(Server& server, Stop stop);

// Up to `count` WHERE clauses, of which every integer in `column` passes exactly one.
std::vector<std::string> ranges_of(const std::string& column, std::int64_t least,
                                   std::int64_t greatest, std::int64_t count);

// See Source::lookup().
void look_up_rows(Server& server, const Selection& selection, const Rows& keys, BatchLimit limit,
                  const RowSink& sink, Stop stop);

}  // namespace rowtide::singlestore
