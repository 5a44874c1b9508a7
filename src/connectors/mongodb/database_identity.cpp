#include "connectors/mongodb/database_identity.h"

#include <fmt/core.h>

#include <map>
#include <ranges>
#include <set>
#include <vector>

#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/errors.h"

// A deployment's own id takes a monitoring role to read. But UUIDs are replicated, and mongorestore
// gives collections new ones.

namespace rowtide::mongodb {
namespace {

// The reply is missing if the user may not run the command.
Bson run_if_allowed(const Database& database, Connection& connection, const std::string& name,
                    std::initializer_list<BsonField> command, Stop stop) {
  try {
    return database.run_on(connection, name, command, stop);
  } catch (const Refusal& refusal) {
    if (refusal.problem().retry == Retry::with_backoff) throw;
    return {};
  }
}

// It is made when the deployment first starts.
bool add_installation(const Database& database, Connection& connection, DatabaseIdentity& identity,
                      Stop stop) {
  const Bson reply = run_if_allowed(
      database, connection, "admin",
      {{"listCollections", 1}, {"filter", document({{"name", "system.version"}})}}, stop);
  const BsonView uuid = reply["cursor"]["firstBatch"]["0"]["info"]["uuid"];
  if (uuid.exists()) identity.add_clue("installation", uuid.bytes);
  return uuid.exists();
}

// A replica set or cluster that has logins signs its time, with a new key every three months.
bool add_signing_key(BsonView reply, DatabaseIdentity& identity) {
  const BsonView key = reply["$clusterTime"]["signature"]["keyId"];
  if (key.integer() != 0) identity.add_clue("signing key", key.bytes);
  return key.integer() != 0;
}

// Every user may read its own record.
void add_user(const Database& database, Connection& connection, BsonView login,
              DatabaseIdentity& identity, Stop stop) {
  if (!login.exists()) return;
  const Bson reply = run_if_allowed(database, connection, "admin", {{"usersInfo", login}}, stop);
  const BsonView user = reply["users"]["0"];
  if (!user["userId"].exists()) return;
  identity.add_clue(fmt::format("user {}", user["_id"].text()), user["userId"].bytes);
}

void add_collections(const Database& database, Connection& connection, DatabaseIdentity& identity,
                     Stop stop) {
  if (database.name().empty()) return;
  // Names alone are cheap to list, however many there are.
  const Bson all = run_if_allowed(
      database, connection, database.name(),
      {{"listCollections", 1}, {"nameOnly", true}, {"filter", document({{"type", "collection"}})}},
      stop);
  std::set<std::string_view> names;
  all["cursor"]["firstBatch"].for_each([&](BsonView entry) { names.insert(entry["name"].text()); });
  if (names.empty()) return;
  std::vector<Bson> first;
  for (const std::string_view name : names | std::views::take(8)) first.emplace_back(name);

  const Bson filter = document({{"name", document({{"$in", array_of(first)}})}});
  const Bson reply = database.run_on(connection, database.name(),
                                     {{"listCollections", 1}, {"filter", filter}}, stop);
  std::map<std::string_view, std::string_view> uuids;
  reply["cursor"]["firstBatch"].for_each(
      [&](BsonView entry) { uuids.emplace(entry["name"].text(), entry["info"]["uuid"].bytes); });
  for (const auto& [name, uuid] : uuids)
    identity.add_clue(fmt::format("collection {}", name), uuid);
}

}  // namespace

DatabaseIdentity identify_database(const Database& database, Connection& connection, Stop stop) {
  DatabaseIdentity identity = DatabaseIdentity::named(system_name, database.name());
  const Bson status = database.run_on(connection, "admin", {{"connectionStatus", 1}}, stop);
  const bool has_installation = add_installation(database, connection, identity, stop);
  const bool has_key = add_signing_key(status.view(), identity);
  // This is the last resort, because a dump of a whole server carries its users' ids.
  if (!has_installation && !has_key) {
    add_user(database, connection, status["authInfo"]["authenticatedUsers"]["0"], identity, stop);
  }
  add_collections(database, connection, identity, stop);
  return identity;
}

}  // namespace rowtide::mongodb
