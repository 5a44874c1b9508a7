#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "clients/pg/connection.h"
#include "model/schema.h"
#include "sdk/table_reader.h"

namespace rowtide::postgres {

// A transaction that has begun to write, and that other sessions cannot see yet. The log can
// already hold its commit.
struct OpenTransaction {
  std::uint64_t id = 0;
  bool in_this_database = true;
  // Its session, user and age. Never its statements, which may hold secrets.
  std::string description;
};

std::vector<OpenTransaction> open_transactions(Connection& connection, Stop stop);

// The ids of those that hold a lock for writing on the table, or on a partition or child of it.
std::vector<std::uint64_t> writers_of(Connection& connection, const TableName& table, Stop stop);

Problem waiting_for(std::span<const OpenTransaction> transactions);

// Returns once none of `ids` is open. Calls `waiting` every second, and holds no connection between
// polls.
void await_transactions(ConnectionPool& pool, std::span<const std::uint64_t> ids,
                        const WaitReporter& waiting, Stop stop);

// A reporter that ends the wait, by throwing its problem, once `timeout` has passed.
WaitReporter fail_after(Clock::duration timeout);

// Tells whether a pg_snapshot, given as text, sees a transaction. The answer is right for ids
// within 2^31 of the snapshot's.
std::function<bool(const Transaction&)> visibility_in(const std::string& snapshot);

}  // namespace rowtide::postgres
