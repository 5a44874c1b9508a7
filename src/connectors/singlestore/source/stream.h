#pragma once

#include <memory>
#include <vector>

#include "connectors/singlestore/source/rounds.h"
#include "connectors/singlestore/source/server.h"
#include "sdk/source.h"

namespace rowtide::singlestore {

// OBSERVE takes one table, so threads read several, each on a connection of its own. A table that
// `from` lacks is read from now. Borrows `server` and `rounds`.
std::unique_ptr<ChangeStream> open_change_stream(Server& server, Rounds& rounds,
                                                 const std::vector<TableName>& tables,
                                                 const Position& from, Stop stop);

}  // namespace rowtide::singlestore
