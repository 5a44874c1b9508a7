#pragma once

#include <functional>
#include <vector>

#include "clients/pg/connection.h"
#include "sdk/checks.h"

namespace rowtide::postgres {

// Opens a connection of its own, so that it ends within `connect_timeout` even if every pooled one
// is stuck. If that works, `more` adds checks from what the server reported; it must not query.
std::vector<Check> check_connecting(
    const Endpoint& endpoint,
    const std::function<void(const Connection&, std::vector<Check>&)>& more, Stop stop);

}  // namespace rowtide::postgres
