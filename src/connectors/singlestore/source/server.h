#pragma once

#include <memory>

#include "base/pool.h"
#include "clients/mysql/cluster.h"
#include "clients/mysql/database_identity.h"
#include "sdk/source.h"

namespace rowtide::singlestore {

using mysql::Connection;

// The connections and settings that the roles of one source share. Safe to call from several
// threads.
class Server {
 public:
  explicit Server(const Endpoint& endpoint);

  const Endpoint& endpoint() const { return cluster_.endpoint(); }
  const Settings& settings() const { return endpoint().settings; }

  DatabaseIdentity identify(Stop stop) { return mysql::identify_database(cluster_, stop); }

  std::unique_ptr<Connection> connect(Stop stop) { return cluster_.connect(stop); }
  // For a quick query.
  mysql::Cluster::Lease lease(Stop stop) { return cluster_.lease(stop); }
  // For reading rows. It has a pool of its own, because the rows' receiver may block or call
  // lease().
  mysql::Cluster::Lease lease_for_rows(Stop stop) { return readers_.lease(stop); }

 private:
  mysql::Cluster cluster_;
  Pool<Connection> readers_;
};

// The roles, in catalog.cpp, change_log.cpp and table_reader.cpp. Each borrows `server`.
std::unique_ptr<SourceCatalog> make_source_catalog(Server& server);
std::unique_ptr<ChangeLog> make_change_log(Server& server);
std::unique_ptr<TableReader> make_table_reader(Server& server);

}  // namespace rowtide::singlestore
