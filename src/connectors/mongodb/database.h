#pragma once

#include <chrono>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "base/pool.h"
#include "clients/bson/bson.h"
#include "connectors/mongodb/connection.h"
#include "sdk/address_watch.h"
#include "sdk/connector.h"

namespace rowtide::mongodb {

// What the server that takes the commands can do.
struct Server {
  bool is_writable = true;
  bool is_router = false;            // mongos
  bool is_standalone = false;        // It has no change streams and no transactions.
  bool has_long_namespaces = true;   // From 4.4.
  bool has_free_field_names = true;  // From 5.0: names can start with $, and updates reach any.
};

// The database that an endpoint names. Safe to call from several threads. No call but lease() holds
// a connection for longer than one command.
class Database {
 public:
  explicit Database(Endpoint endpoint);

  const Endpoint& endpoint() const { return endpoint_; }
  const std::string& name() const { return endpoint_.database; }
  // The server abandons any command that has run for this long.
  std::chrono::milliseconds time_limit() const { return endpoint_.settings.duration("timeout"); }

  // As Connection::run().
  Bson run(std::initializer_list<BsonField> command, Stop stop);
  Bson run_as_admin(std::initializer_list<BsonField> command, Stop stop);
  Bson run_on(const std::string& database, std::initializer_list<BsonField> command, Stop stop);
  Bson run_on(Connection& connection, const std::string& database,
              std::initializer_list<BsonField> command, Stop stop) const;
  // For commands that must share a connection, and so a server.
  Pool<Connection>::Lease lease(Stop stop) { return pool_.lease(stop); }

  Server server(Stop stop);
  // Its entry in listCollections, which is missing if there is none.
  Bson collection(const std::string& collection_name, Stop stop);
  // Those of `actions` that the user may not take on the collection.
  std::vector<std::string> denied(const std::string& database, const std::string& collection_name,
                                  std::vector<std::string> actions, Stop stop);

 private:
  std::unique_ptr<Connection> connect(Stop stop);

  Endpoint endpoint_;
  AddressWatch address_;
  Pool<Connection> pool_;
};

}  // namespace rowtide::mongodb
