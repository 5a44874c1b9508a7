#pragma once

#include "connectors/mongodb/database.h"
#include "sdk/table_mapping.h"

namespace rowtide::mongodb {

// The fields of shardCollection that shard a successor as the entity's collection is. Missing if
// that is not sharded. Throws Error if a reload could not keep its sharding.
Bson sharding_to_keep(Database& database, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::mongodb
