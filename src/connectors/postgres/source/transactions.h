#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// A transaction that has begun to write, and that other sessions cannot see yet. The log can
// already hold its commit.
struct OpenTransaction {
  std::uint64_t id = 0;
  bool in_this_database = true;
  std::string description;  // Who and since when, never its statements.
};

std::vector<OpenTransaction> open_transactions(Connection& connection, Stop stop);

Problem waiting_for(std::span<const OpenTransaction> transactions);

// Returns once none of `ids` is open. Calls `waiting` every second, and holds no connection
// between looks.
void await_transactions(ConnectionPool& pool, std::span<const std::uint64_t> ids,
                        const WaitReporter& waiting, Stop stop);

// `snapshot` is the text of a pg_snapshot. Right for transactions within 2^31 of it.
std::function<bool(const Transaction&)> visibility_in(const std::string& snapshot);

}  // namespace rowtide::postgres
