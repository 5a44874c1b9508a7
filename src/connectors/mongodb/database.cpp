#include "connectors/mongodb/database.h"

#include <utility>

#include "connectors/mongodb/database_identity.h"

namespace rowtide::mongodb {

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
          .has_free_field_names = wire_version >= wire_version_of_5_0};
}

Bson Database::collection(const std::string& collection_name, Stop stop) {
  const Bson reply =
      run({{"listCollections", 1}, {"filter", document({{"name", collection_name}})}}, stop);
  return reply["cursor"]["firstBatch"]["0"];
}

std::vector<std::string> Database::denied(const std::string& database,
                                          const std::string& collection_name,
                                          std::vector<std::string> actions, Stop stop) {
  const Bson reply = run_as_admin({{"connectionStatus", 1}, {"showPrivileges", true}}, stop);
  const BsonView login = reply["authInfo"];
  // Either the server asks for no login, or it refuses this connection everything.
  if (!login["authenticatedUsers"]["0"].exists()) return {};

  const auto covers = [](BsonView pattern, const std::string& wanted) {
    return pattern.exists() && (pattern.text().empty() || pattern.text() == wanted);
  };
  login["authenticatedUserPrivileges"].for_each([&](BsonView privilege) {
    const BsonView resource = privilege["resource"];
    if (resource["anyResource"].integer() != 0 ||
        (covers(resource["db"], database) && covers(resource["collection"], collection_name))) {
      privilege["actions"].for_each([&](BsonView action) {
        if (action.text() == "anyAction") actions.clear();
        std::erase(actions, action.text());
      });
    }
  });
  return actions;
}

}  // namespace rowtide::mongodb
