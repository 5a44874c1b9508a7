#include "connectors/mongodb/target/collection.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "base/stop.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/errors.h"

namespace rowtide::mongodb {
namespace {

// Large enough to spread the cost of a round trip and a journal flush, yet far within the time
// limit.
constexpr std::size_t most_per_command = 10'000;
constexpr std::size_t bytes_per_command = std::size_t{2} << 20;

// Sends `count` elements as arrays that fit a command. An array passes `bytes_per_command` only if
// it has one element. `send` also gets the index of the array's first element.
void in_arrays(std::size_t count, const auto& append_value, const auto& send) {
  std::string bytes;
  for (std::size_t next = 0; next < count;) {
    const std::size_t first = next;
    bytes.clear();
    const std::size_t start = begin_document(bytes);
    for (; next < count && next - first < most_per_command; ++next) {
      const std::size_t element = begin_element(bytes, next - first);
      const BsonType type = append_value(bytes, next);
      end_field(bytes, element, type);
      if (bytes.size() > bytes_per_command && next > first) {
        bytes.resize(element);
        break;
      }
    }
    end_document(bytes, start);
    send(BsonView{BsonType::array, bytes}, first);
  }
}

// Calls `use` with each {$in: [...]}.
void in_groups_of_ids(const Rows& addresses, const auto& use) {
  const auto append_id = [&](std::string& out, std::size_t index) {
    const BsonView id = BsonView::from_tagged(addresses[index][0].value());
    out += id.bytes;
    return id.type;
  };
  in_arrays(addresses.size(), append_id, [&](BsonView ids, std::size_t) {
    use(document({{"$in", ids}}));
  });
}

}  // namespace

Bson write_concern_of(const Settings& settings) {
  const std::string typed = settings.text("write_concern");
  Bson members = absl::EqualsIgnoreCase(typed, "majority") ? "majority" : typed;
  std::int32_t count = 0;
  const bool is_count = absl::SimpleAtoi(typed, &count);
  if (is_count) members = count;
  if (typed.empty() || (is_count && count < 1)) {
    throw Error({.code = "mongodb.bad_settings",
                 .summary = "With this `write_concern` MongoDB would not confirm writes.",
                 .cause = "Rowtide saves its place only after a write is confirmed.",
                 .fix = "Use majority, or a number of at least 1."});
  }
  return document({{"w", members},
                   {"j", settings.flag("journal")},
                   {"wtimeout", std::int64_t{settings.duration("timeout").count()}}});
}

Collection::Collection(Database& database, Fence& fence, std::string name)
    : database_(database),
      fence_(fence),
      name_(std::move(name)),
      write_concern_(write_concern_of(database.endpoint().settings)) {}

Collection::Collection(Database& database, Fence& fence, const TableMapping& mapping,
                       bool is_marked)
    : Collection(database, fence, mapping.table.name) {
  if (is_marked) marked_ = std::make_shared<MarkedWrites>(database_, mapping.owner, write_concern_);
}

Collection::Conflicts Collection::write(Verb verb, std::size_t count,
                                        const StatementWriter& statement, Stop stop) {
  Conflicts conflicts;
  const auto append_statement = [&](std::string& out, std::size_t index) {
    statement(out, index);
    return BsonType::document;
  };
  in_arrays(count, append_statement, [&](BsonView statements, std::size_t first) {
    const auto reject = [&](std::size_t index, BsonView error) {
      if (error["code"].integer() != duplicate_key) throw Error(write_problem(error));
      if (conflicts.statements.empty()) conflicts.first = write_problem(error);
      conflicts.statements.push_back(first + index);
    };
    send(verb, statements, reject, stop);
  });
  return conflicts;
}

void Collection::write_each(Verb verb, const Rows& addresses,
                            const std::function<Bson(const Bson&)>& statement_for, Stop stop) {
  in_groups_of_ids(addresses, [&](const Bson& ids) { write_one(verb, statement_for(ids), stop); });
}

void Collection::write_one(Verb verb, const Bson& statement, Stop stop) {
  const Conflicts conflicts = write(
      verb, 1, [&](std::string& out, std::size_t) { out += statement.view().bytes; }, stop);
  if (!conflicts.statements.empty()) throw Error(conflicts.first);
}

void Collection::remove(const Rows& addresses, Stop stop) {
  const auto delete_all = [](const Bson& ids) {
    return document({{"q", document({{"_id", ids}})}, {"limit", 0}});
  };
  write_each(Verb::remove, addresses, delete_all, stop);
}

Bson Collection::first_matches(const Bson& filter, int order, std::size_t most, Stop stop) {
  const auto limit = static_cast<std::int64_t>(std::min(most, most_per_command));
  const Bson reply = database_.run({{"find", name_},
                                    {"filter", filter},
                                    {"sort", document({{"_id", order}})},
                                    {"hint", document({{"_id", 1}})},
                                    {"limit", limit},
                                    {"batchSize", limit},
                                    {"singleBatch", true}},
                                   stop);
  return reply["cursor"]["firstBatch"];
}

void Collection::fetch(const Rows& addresses, const Bson& projection, const Visitor& visit,
                       Stop stop) {
  absl::flat_hash_set<std::string_view> wanted;
  for (const Row row : addresses) wanted.insert(row[0].value());
  std::string address;
  // A reply ends at 16 MB without saying so. Ask for the rest until no more come.
  for (std::size_t before = 0; wanted.size() != before;) {
    before = wanted.size();
    Rows rest(1);
    for (const std::string_view id : wanted) rest.push(Cell(id));
    in_groups_of_ids(rest, [&](const Bson& ids) {
      const Bson reply = database_.run({{"find", name_},
                                        {"filter", document({{"_id", ids}})},
                                        {"projection", projection},
                                        {"batchSize", std::int64_t{most_per_command}},
                                        {"singleBatch", true}},
                                       stop);
      reply["cursor"]["firstBatch"].for_each([&](BsonView found) {
        address.clear();
        found["_id"].append_tagged(address);
        if (wanted.erase(address) > 0) visit(found);
      });
    });
  }
}

Bson Collection::scan_page(const Bson& after, std::size_t most, const Bson& projection,
                           const Visitor& visit, Stop stop) {
  const IdPage page{.from = after,
                    .size = std::min(most, most_per_command),
                    .projection = projection,
                    .skips_from = after.view().exists()};
  const Bson cursor = page.read([&](auto fields) {
    return database_.find({database_.name(), name_}, fields, {}, stop);
  });
  BsonView last;
  cursor["firstBatch"].for_each([&](BsonView found) {
    visit(found);
    last = found;
  });
  return last["_id"];
}

void Collection::send(Verb verb, BsonView statements, const MarkedWrites::Rejection& reject,
                      Stop stop) {
  using Names = std::pair<std::string_view, std::string_view>;
  constexpr std::array<Names, 3> commands{
      {{"insert", "documents"}, {"update", "updates"}, {"delete", "deletes"}}};
  const Names names = commands.at(static_cast<std::size_t>(verb));
  Bson reply;
  try {
    if (marked_) {
      const auto command = [&](BsonView some) {
        return document({{names.first, name_}, {names.second, some}});
      };
      return marked_->run(command, statements, reject, stop);
    }
    reply = database_.run({{names.first, name_},
                           {names.second, statements},
                           {"ordered", false},
                           {"writeConcern", write_concern_}},
                          stop);
  } catch (...) {
    fence_.note_unknown_outcome();
    throw;
  }
  if (const BsonView error = reply["writeConcernError"]; error.exists()) {
    throw Error(write_concern_problem(error));
  }
  reply["writeErrors"].for_each(
      [&](BsonView error) { reject(static_cast<std::size_t>(error["index"].integer()), error); });
}

MarkedWrites::MarkedWrites(Database& database, std::string_view owner, Bson write_concern)
    : database_(database),
      session_(SessionId::marked(owner)),
      write_concern_(std::move(write_concern)) {}

void MarkedWrites::run(const Command& command, BsonView statements, const Rejection& reject,
                       Stop stop) {
  constexpr std::size_t most_per_transaction = 1000;
  constexpr int most_clashes_in_a_row = 100;
  const std::vector<Bson> all = elements_of(statements);

  // The transaction shrinks until a failing statement is its first, and grows again past that one.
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
  // A transaction that is left open locks its documents for a minute, so a stop lets it finish.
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
