#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/pool.h"
#include "clients/bson/bson.h"
#include "connectors/mongodb/connection.h"
#include "model/table_name.h"
#include "sdk/address_watch.h"
#include "sdk/connector.h"
#include "sdk/database_identity.h"

namespace rowtide::mongodb {

// How the names of the collections that reloads fill begin.
inline constexpr std::string_view staging_prefix = "_rowtide_load_";

// The UUID that a collection had before a reload first replaced it, or else its own. `listed` is
// its entry in listCollections.
std::string lasting_uuid(BsonView listed);
// The validator's comment for the collection that is to replace this one, which carries that UUID.
std::string comment_for_successor(BsonView listed);

// The role and abilities of the server that takes the commands.
struct Server {
  bool is_writable = true;
  bool is_router = false;            // mongos
  bool is_standalone = false;        // It has no change streams and no transactions.
  bool has_long_namespaces = true;   // From 4.4.
  bool has_free_field_names = true;  // From 5.0: names can start with $, and updates reach any.
  bool renames_sharded = true;       // From 5.0.
  bool reads_snapshots = true;       // From 5.0: a read can name a cluster time of the recent past.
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

  // These add the time limit to the command, and otherwise work as Connection::run() does.
  Bson run(std::initializer_list<BsonField> command, Stop stop);
  Bson run_as_admin(std::initializer_list<BsonField> command, Stop stop);
  Bson run_on(const std::string& database, std::initializer_list<BsonField> command, Stop stop);
  Bson run_on(Connection& connection, const std::string& database,
              std::initializer_list<BsonField> command, Stop stop) const;
  // Runs `find` with these further fields, and returns the reply's cursor. `read_concern` may be
  // missing.
  Bson find(const TableName& collection, std::initializer_list<BsonField> fields,
            const Bson& read_concern, Stop stop);
  // For commands that must share a connection, and so a server.
  Pool<Connection>::Lease lease(Stop stop) { return pool_.lease(stop); }

  // Identifies the database whether or not it exists. Every member of a replica set gives the same
  // answer.
  DatabaseIdentity identify(Stop stop);
  Server server(Stop stop);
  // The collection's entry in listCollections. Missing if the collection does not exist.
  Bson collection(const std::string& collection_name, Stop stop);
  // Those of `actions` that the user may not take on the collection.
  std::vector<std::string> denied(const std::string& collection_name,
                                  std::vector<std::string> actions, Stop stop);

 private:
  std::unique_ptr<Connection> connect(Stop stop);

  Endpoint endpoint_;
  AddressWatch address_;
  Pool<Connection> pool_;
};

// Reads the first documents of a range of `_id` in index order, whatever the types of their ids.
struct IdPage {
  // Runs `find` with these further fields, and gives the reply's cursor.
  using Find = std::function<Bson(std::initializer_list<BsonField>)>;

  // Returns a cursor whose first batch is the whole page. It is empty only at the end of the range.
  Bson read(const Find& find) const;

  void continue_after(BsonView last) {
    from = last["_id"];
    skips_from = true;
  }

  Bson from;  // Missing for the start of the collection.
  Bson to;    // Exclusive. Missing for the end of the collection.
  std::size_t size = 0;
  Bson projection;
  bool skips_from = false;
};

}  // namespace rowtide::mongodb
