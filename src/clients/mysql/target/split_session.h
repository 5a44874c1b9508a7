#pragma once

#include <memory>

#include "clients/mysql/target/session.h"

namespace rowtide::mysql {

// An atomic session for a server whose transactions write to one database only. It keeps a
// transaction for each database, and commits them one after another.
std::unique_ptr<TableSession> make_split_session(Cluster& cluster, EntityTurns& turns);

}  // namespace rowtide::mysql
