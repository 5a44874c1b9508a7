#pragma once

#include <memory>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/fence.h"
#include "sdk/table_target.h"

namespace rowtide::mongodb {

// A session whose writers write at once, unless they have truncated a table that is reloaded. It
// must not outlive `database` or `fence`.
std::unique_ptr<TableSession> make_session(Database& database, Fence& fence, bool is_marked);

// `writer` is such a session's, for a table with no key.
std::unique_ptr<TargetCheckpoint> make_checkpoint(TableWriter& writer);

}  // namespace rowtide::mongodb
