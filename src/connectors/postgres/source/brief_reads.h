#pragma once

#include <chrono>
#include <functional>

#include "connectors/postgres/connection.h"

// A reader's lock makes the application's ALTER TABLE wait, and every later statement waits behind
// that. So a read holds its lock for one batch at most, never while the batch is being passed on,
// and does not stand in line for long while it holds another.

namespace rowtide::postgres {

// For the start of such a read's transaction. The last two end it if Rowtide itself freezes.
inline constexpr const char* brief_read_settings =
    "SET LOCAL lock_timeout = '200ms'; SET LOCAL idle_in_transaction_session_timeout = '2s'; "
    "SET LOCAL tcp_user_timeout = '5s'";

// A statement that has run for this long is cut short, and the next asks for less.
inline constexpr std::chrono::milliseconds longest_read{1500};

// Thrown by a row's visitor to end a statement early, which closes its connection.
class ReadCutShort : public std::exception {};

// Calls `read` with a connection until it gets its locks, for the endpoint's `lock_timeout` in all.
void read_briefly(const Endpoint& endpoint, ConnectionPool& pool,
                  const std::function<void(Connection&)>& read, Stop stop);

// For a query that cannot be done in pieces, in a transaction that is open. Throws ReadCutShort
// once a connection of `watchers` sees another session wait for one of its locks.
Result run_unless_in_the_way(Connection& connection, const std::string& query,
                             ConnectionPool& watchers, Stop stop);

}  // namespace rowtide::postgres
