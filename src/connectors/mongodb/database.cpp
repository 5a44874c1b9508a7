#include "connectors/mongodb/database.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "clients/bson/whole_documents.h"
#include "connectors/mongodb/errors.h"
#include "sdk/database_identity.h"

namespace rowtide::mongodb {
namespace {

constexpr std::string_view origin_label = "Reloaded from: ";

std::string_view comment_of(BsonView listed) {
  return listed["options"]["validator"]["$comment"].text();
}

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

// The collection admin.system.version is made when the deployment first starts, so its UUID
// identifies the deployment.
bool add_installation(const Database& database, Connection& connection, DatabaseIdentity& identity,
                      Stop stop) {
  const Bson reply = run_if_allowed(
      database, connection, "admin",
      {{"listCollections", 1}, {"filter", document({{"name", "system.version"}})}}, stop);
  const BsonView uuid = reply["cursor"]["firstBatch"]["0"]["info"]["uuid"];
  if (uuid.exists()) identity.add_clue("installation", uuid.bytes);
  return uuid.exists();
}

// A deployment with access control signs its cluster time, with a new key every three months.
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
  all["cursor"]["firstBatch"].for_each([&](BsonView entry) {
    const std::string_view name = entry["name"].text();
    if (!name.starts_with(staging_prefix)) names.insert(name);
  });
  if (names.empty()) return;
  std::vector<Bson> first;
  for (const std::string_view name : names | std::views::take(8)) first.emplace_back(name);

  const Bson filter = document({{"name", document({{"$in", array_of(first)}})}});
  const Bson reply = database.run_on(connection, database.name(),
                                     {{"listCollections", 1}, {"filter", filter}}, stop);
  std::map<std::string_view, std::string> uuids;
  reply["cursor"]["firstBatch"].for_each(
      [&](BsonView entry) { uuids.emplace(entry["name"].text(), lasting_uuid(entry)); });
  for (const auto& [name, uuid] : uuids)
    identity.add_clue(fmt::format("collection {}", name), uuid);
}

// Reading a deployment's own id takes a monitoring role, so the clues are mostly UUIDs. They suit
// because replication preserves them, while mongorestore gives collections new ones.
DatabaseIdentity identify_database(const Database& database, Connection& connection, Stop stop) {
  DatabaseIdentity identity = DatabaseIdentity::named(system_name, database.name());
  const Bson status = database.run_on(connection, "admin", {{"connectionStatus", 1}}, stop);
  const bool has_installation = add_installation(database, connection, identity, stop);
  const bool has_key = add_signing_key(status.view(), identity);
  // The user's id is the last resort, because restoring a dump of a whole server copies it.
  if (!has_installation && !has_key) {
    add_user(database, connection, status["authInfo"]["authenticatedUsers"]["0"], identity, stop);
  }
  add_collections(database, connection, identity, stop);
  return identity;
}

}  // namespace

std::string lasting_uuid(BsonView listed) {
  std::string_view comment = comment_of(listed);
  const std::size_t start = comment.find(origin_label);
  if (start == std::string_view::npos) return std::string(listed["info"]["uuid"].bytes);
  comment.remove_prefix(start + origin_label.size());
  return absl::HexStringToBytes(
      std::string(comment.substr(0, comment.find_first_not_of("0123456789abcdef"))));
}

std::string comment_for_successor(BsonView listed) {
  const std::string_view comment = comment_of(listed);
  if (comment.contains(origin_label)) return std::string(comment);
  return fmt::format("{}{}{}{}", comment, comment.empty() ? "" : " ", origin_label,
                     absl::BytesToHexString(std::string(listed["info"]["uuid"].bytes)));
}

Database::Database(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      pool_(static_cast<std::size_t>(endpoint_.settings.integer("max_connections")),
            [this](Stop stop) { return connect(stop); }) {}

std::unique_ptr<Connection> Database::connect(Stop stop) {
  auto connection = std::make_unique<Connection>(endpoint_);
  connection->set_tenure(address_.admit(identify_database(*this, *connection, stop)));
  return connection;
}

Bson Database::run(std::initializer_list<BsonField> command, Stop stop) {
  return run_on(name(), command, stop);
}

Bson Database::run_as_admin(std::initializer_list<BsonField> command, Stop stop) {
  return run_on("admin", command, stop);
}

Bson Database::run_on(const std::string& database, std::initializer_list<BsonField> command,
                      Stop stop) {
  return run_on(*lease(stop), database, command, stop);
}

Bson Database::run_on(Connection& connection, const std::string& database,
                      std::initializer_list<BsonField> command, Stop stop) const {
  const std::int64_t limit = time_limit().count();
  const Bson limited = DocumentBuilder().add(command).add({{"maxTimeMS", limit}}).finish();
  return connection.run(database, limited.view(), stop);
}

Bson Database::find(const TableName& collection, std::initializer_list<BsonField> fields,
                    const Bson& read_concern, Stop stop) {
  const Bson command =
      DocumentBuilder()
          .add({{"find", collection.name}})
          .add(fields)
          .add({{"readConcern", read_concern}, {"maxTimeMS", std::int64_t{time_limit().count()}}})
          .finish();
  return lease(stop)->run(collection.schema, command.view(), stop)["cursor"];
}

DatabaseIdentity Database::identify(Stop stop) {
  return identify_database(*this, *lease(stop), stop);
}

Server Database::server(Stop stop) {
  constexpr int wire_version_of_4_4 = 9;
  constexpr int wire_version_of_5_0 = 13;
  // Every version knows this name for `hello`.
  const Bson reply = run_as_admin({{"isMaster", 1}}, stop);
  const std::int64_t wire_version = reply["maxWireVersion"].integer();
  const bool is_router = reply["msg"].text() == "isdbgrid";
  return {.is_writable = reply["ismaster"].integer() != 0,
          .is_router = is_router,
          .is_standalone = !is_router && !reply["setName"].exists(),
          .has_long_namespaces = wire_version >= wire_version_of_4_4,
          .has_free_field_names = wire_version >= wire_version_of_5_0,
          .renames_sharded = wire_version >= wire_version_of_5_0,
          .reads_snapshots = wire_version >= wire_version_of_5_0};
}

Bson Database::collection(const std::string& collection_name, Stop stop) {
  const Bson reply =
      run({{"listCollections", 1}, {"filter", document({{"name", collection_name}})}}, stop);
  return reply["cursor"]["firstBatch"]["0"];
}

std::vector<std::string> Database::denied(const std::string& collection_name,
                                          std::vector<std::string> actions, Stop stop) {
  const Bson reply = run_as_admin({{"connectionStatus", 1}, {"showPrivileges", true}}, stop);
  const BsonView login = reply["authInfo"];
  // With no user, either the server needs no login, or it refuses everything and other checks say
  // so.
  if (!login["authenticatedUsers"]["0"].exists()) return {};

  const auto covers = [](BsonView pattern, const std::string& wanted) {
    return pattern.exists() && (pattern.text().empty() || pattern.text() == wanted);
  };
  login["authenticatedUserPrivileges"].for_each([&](BsonView privilege) {
    const BsonView resource = privilege["resource"];
    if (resource["anyResource"].integer() != 0 ||
        (covers(resource["db"], name()) && covers(resource["collection"], collection_name))) {
      privilege["actions"].for_each([&](BsonView action) {
        if (action.text() == "anyAction") actions.clear();
        std::erase(actions, action.text());
      });
    }
  });
  return actions;
}

// $gt would match only ids of the same type, whereas `min` and `max` bound the index itself. But
// `min` alone implies a `max` of MaxKey, so a document with that very id must be asked for by name.
Bson IdPage::read(const Find& find) const {
  const auto id_is = [](const Bson& id) {
    return id.view().exists() ? document({{"_id", id}}) : Bson();
  };
  const Bson max_key(BsonType::max_key, "");
  if (from.view() != max_key.view()) {
    const Bson by_id = document({{"_id", 1}});
    const auto most = static_cast<std::int64_t>(size);
    Bson cursor = find({{"min", id_is(from)},
                        {"max", id_is(to)},
                        {"filter", skips_from ? id_is(document({{"$ne", from}})) : Bson()},
                        {"hint", by_id},
                        {"sort", by_id},
                        {"projection", projection},
                        {"limit", most},
                        {"batchSize", most},
                        {"singleBatch", true}});
    if (cursor["firstBatch"]["0"].exists() || to.view().exists()) return cursor;
  } else if (skips_from) {
    return {};
  }
  return find({{"filter", id_is(max_key)}, {"projection", projection}, {"singleBatch", true}});
}

}  // namespace rowtide::mongodb
