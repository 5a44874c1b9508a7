#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <string>

#include "clients/pg/connection.h"
#include "connectors/postgres/source/transcoder.h"
#include "sdk/sql/dialect.h"
#include "sdk/table_reader.h"

// Reads of a table's rows that are bounded in time. A reader's lock makes the application's ALTER
// TABLE wait, and every later statement queues behind that. So a read holds its lock for one batch
// at most, never while the batch is being passed on, and gives up quickly on a lock that it cannot
// get.

namespace rowtide::postgres {

// What a read borrows from its source.
struct ReadContext {
  const Endpoint& endpoint;
  ConnectionPool& pool;     // For the rows.
  ConnectionPool& catalog;  // For questions that are asked while a connection of `pool` is busy.
  Transcoder& transcoder;
};

// Begins each such transaction. The last two settings make the server end it if Rowtide freezes.
inline constexpr const char* bounded_read_settings =
    "SET LOCAL lock_timeout = '200ms'; SET LOCAL idle_in_transaction_session_timeout = '2s'; "
    "SET LOCAL tcp_user_timeout = '5s'";

// A statement that has run for this long is cut short, and the next one asks for fewer rows.
inline constexpr std::chrono::milliseconds longest_read{1500};

// Thrown by a row's visitor to end a statement early, which closes its connection.
class ReadCutShort : public std::exception {};

// Calls `read` again each time that it times out on a lock, for up to the `lock_timeout` setting.
void retry_on_lock_timeout(const ReadContext& context, const std::function<void(Connection&)>& read,
                           Stop stop);

// Runs a query that cannot be split into batches, within an open transaction. Throws ReadCutShort
// as soon as another session waits for one of the transaction's locks.
Result run_unless_blocking(const ReadContext& context, Connection& connection,
                           const std::string& query, Stop stop);

// The result is good for naming columns, but not for casting or comparing their values.
sql::Table selected_table(const Selection& selection);

}  // namespace rowtide::postgres
