#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "clients/bson/bson.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/session.h"

namespace rowtide::mongodb {

// Runs write statements in transactions of a marked session. One thread at a time.
//
// They do what an unordered command would, although any error ends a transaction. Each is small,
// because the application's writes to its documents wait for it.
class MarkedWrites {
 public:
  // Makes the command that has this array of statements, with no write concern.
  using Command = std::function<Bson(BsonView statements)>;
  // Gets a statement that was left out, and its entry of writeErrors. May throw.
  using Rejection = std::function<void(std::size_t statement, BsonView error)>;

  MarkedWrites(Database& database, std::string_view owner, Bson write_concern);

  // Returns once all others are durable.
  void run(const Command& command, BsonView statements, const Rejection& reject, Stop stop);

 private:
  // Gives the write's reply. It has committed, unless that has writeErrors.
  Bson transact(const Command& command, std::span<const Bson> statements, Stop stop);

  Database& database_;
  SessionId session_;
  Bson write_concern_;
  std::int64_t transaction_number_ = 0;
};

// Aborts the transactions that an entity has left open, in any process, and so frees their
// documents. Not for a router, which cannot list them.
void end_marked_transactions(Database& database, std::string_view owner, Stop stop);

}  // namespace rowtide::mongodb
