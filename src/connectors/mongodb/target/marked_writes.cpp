#include "connectors/mongodb/target/marked_writes.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/stop.h"
#include "connectors/mongodb/errors.h"

namespace rowtide::mongodb {

MarkedWrites::MarkedWrites(Database& database, std::string_view owner, Bson write_concern)
    : database_(database),
      session_(SessionId::marked(owner)),
      write_concern_(std::move(write_concern)) {}

void MarkedWrites::run(const Command& command, BsonView statements, const Rejection& reject,
                       Stop stop) {
  constexpr std::size_t most_per_transaction = 1000;
  constexpr int most_clashes_in_a_row = 100;
  std::vector<Bson> all;
  statements.for_each([&](BsonView statement) { all.emplace_back(statement); });
  // Shrinks towards a statement in trouble, and grows again past it.
  std::size_t size = most_per_transaction;
  int clashes = 0;
  for (std::size_t next = 0; next < all.size();) {
    size = std::min({size, most_per_transaction, all.size() - next});
    try {
      const Bson reply = transact(command, std::span(all).subspan(next, size), stop);
      const BsonView error = reply["writeErrors"]["0"];
      if (const auto before = error["index"].integer(); before > 0) {
        size = std::min(static_cast<std::size_t>(before), size - 1);
      } else if (error.exists()) {
        reject(next++, error);
      } else {
        next += std::exchange(size, 2 * size);
      }
      clashes = 0;
    } catch (const Refusal& refusal) {
      // The application was writing one of the documents just then.
      if (refusal.code() != write_conflict || ++clashes == most_clashes_in_a_row) throw;
      if (size == 1) sleep_for(std::chrono::milliseconds(clashes), stop);
      size = (size + 1) / 2;
    }
  }
}

Bson MarkedWrites::transact(const Command& command, std::span<const Bson> statements, Stop stop) {
  const auto connection = database_.lease(stop);
  throw_if_stopped(stop);
  // One that is left open keeps the application from its documents for a minute.
  const Grace grace(stop, std::chrono::seconds(3));
  const Bson in_transaction =
      document({{"txnNumber", ++transaction_number_},
                {"autocommit", false},
                {"maxTimeMS", std::int64_t{database_.time_limit().count()}}});
  const Bson write = DocumentBuilder()
                         .add_fields_of(command(array_of(statements).view()).view())
                         .add({{"startTransaction", true}})
                         .add_fields_of(in_transaction.view())
                         .finish();
  Bson reply = connection->run_in(session_, database_.name(), write.view(), grace.token());
  if (reply["writeErrors"].exists()) return reply;

  const Bson commit = DocumentBuilder()
                          .add({{"commitTransaction", 1}, {"writeConcern", write_concern_}})
                          .add_fields_of(in_transaction.view())
                          .finish();
  const Bson outcome = connection->run_in(session_, "admin", commit.view(), grace.token());
  if (const BsonView error = outcome["writeConcernError"]; error.exists()) {
    throw Error(write_concern_problem(error));
  }
  return reply;
}

void end_marked_transactions(Database& database, std::string_view owner, Stop stop) {
  const Bson pipeline =
      array({document({{"$currentOp", document({{"allUsers", false}, {"idleSessions", true}})}}),
             document({{"$match", document({{"lsid.id", SessionId::all_marked_by(owner)}})}}),
             document({{"$project", document({{"id", "$lsid.id"}})}})});
  const Bson reply = database.run_as_admin(
      {{"aggregate", 1}, {"pipeline", pipeline}, {"cursor", document({})}}, stop);
  // An empty list would end all of the user's sessions.
  if (const BsonView sessions = reply["cursor"]["firstBatch"]; sessions["0"].exists()) {
    database.run_as_admin({{"killSessions", sessions}}, stop);
  }
}

}  // namespace rowtide::mongodb
