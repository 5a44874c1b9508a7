#pragma once

#include <memory>

#include "connectors/postgres/connection.h"
#include "sdk/target.h"

namespace rowtide::postgres {

// Borrows `pool`.
// One that `gives_way` shares its rows with an application. It rolls back and tries again rather
// than wait for a lock, so that the application is not made the victim of a deadlock.
std::unique_ptr<Writer> make_writer(Pool<Connection>& pool, const TableMapping& mapping,
                                    bool gives_way, Stop stop);

}  // namespace rowtide::postgres
