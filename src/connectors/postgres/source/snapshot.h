#pragma once

#include <memory>

#include "connectors/postgres/source/lookup.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// A shared snapshot also keeps a connection of its own, which locks no table.
std::unique_ptr<Snapshot> start_snapshot(const ReadContext& context, Consistency consistency,
                                         Stop stop);

}  // namespace rowtide::postgres
