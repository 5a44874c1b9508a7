#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "clients/bson/bson.h"
#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/fence.h"
#include "model/rows.h"
#include "sdk/table_mapping.h"

namespace rowtide::mongodb {

// Runs write statements in transactions of a marked session. One thread at a time.
//
// The result is that of an unordered command: a statement that fails is left out and the others are
// applied. Any error aborts a transaction, so the others are sent again. Transactions are small,
// because the application's writes to the same documents wait for them.
class MarkedWrites {
 public:
  // Makes the command that has this array of statements, with no write concern.
  using Command = std::function<Bson(BsonView statements)>;
  // Gets a statement that was left out, and its entry of writeErrors. May throw.
  using Rejection = std::function<void(std::size_t statement, BsonView error)>;

  MarkedWrites(Database& database, std::string_view owner, Bson write_concern);

  // Returns once every statement is durable or has been given to `reject`.
  void run(const Command& command, BsonView statements, const Rejection& reject, Stop stop);

 private:
  // Returns the write's reply. The transaction has committed unless the reply has writeErrors.
  Bson transact(const Command& command, std::span<const Bson> statements, Stop stop);

  Database& database_;
  SessionId session_;
  Bson write_concern_;
  std::int64_t transaction_number_ = 0;
};

// Aborts the transactions that an entity has left open, in any process, and so frees their
// documents. Not for a router, which cannot list them.
void end_marked_transactions(Database& database, std::string_view owner, Stop stop);

// Throws Error if the settings ask for unacknowledged writes.
Bson write_concern_of(const Settings& settings);

// Reads and writes one collection in commands that each do a bounded amount of work, so that the
// time limit holds at any size, and no cursor or connection is kept between them.
//
// `addresses` are rows whose first cell is a tagged `_id`.
class Collection {
 public:
  enum class Verb : std::uint8_t { insert, update, remove };

  // The statements that a unique index refused, and the problem of the first.
  struct Conflicts {
    std::vector<std::size_t> statements;
    Problem first;
  };

  using StatementWriter = std::function<void(std::string& out, std::size_t index)>;
  using Visitor = std::function<void(BsonView document)>;

  // If `is_marked`, it writes in transactions that carry the entity's mark (see SessionId).
  Collection(Database& database, Fence& fence, const TableMapping& mapping, bool is_marked);

  Collection(Database& database, Fence& fence, std::string name);

  bool marks_writes() const { return marked_ != nullptr; }

  // Durably runs `count` statements in any order. Throws on any error but a conflict.
  Conflicts write(Verb verb, std::size_t count, const StatementWriter& statement, Stop stop);
  // Durably runs the statement that `statement_for` makes of each {$in: [...]} of the addresses.
  void write_each(Verb verb, const Rows& addresses,
                  const std::function<Bson(const Bson& ids)>& statement_for, Stop stop);
  void remove(const Rows& addresses, Stop stop);

  // Durably runs one statement. Throws on any error.
  void write_one(Verb verb, const Bson& statement, Stop stop);

  // An array of the first documents that match, by rising `_id`, or by falling if `order` is -1. It
  // may have fewer than `most` though more match, but is empty only if none does.
  Bson first_matches(const Bson& filter, int order, std::size_t most, Stop stop);
  // A missing `projection` gives whole documents.
  void fetch(const Rows& addresses, const Bson& projection, const Visitor& visit, Stop stop);
  // Visits up to `most` documents in the order of `_id`, starting after the id `after`, or at the
  // beginning if that is missing. Returns the last `_id` visited, which is missing if there was
  // none.
  Bson scan_page(const Bson& after, std::size_t most, const Bson& projection, const Visitor& visit,
                 Stop stop);

 private:
  void send(Verb verb, BsonView statements, const MarkedWrites::Rejection& reject, Stop stop);

  Database& database_;
  Fence& fence_;
  std::string name_;
  Bson write_concern_;
  std::shared_ptr<MarkedWrites> marked_;
};

}  // namespace rowtide::mongodb
