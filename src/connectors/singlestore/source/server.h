#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "clients/mysql/cluster.h"
#include "clients/mysql/database_identity.h"
#include "model/schema.h"

namespace rowtide::singlestore {

using mysql::Connection;

// A source's connections and settings. Safe to call from several threads.
class Server {
 public:
  explicit Server(const Endpoint& endpoint);

  const Endpoint& endpoint() const { return cluster_.endpoint(); }
  const Settings& settings() const { return endpoint().settings; }

  DatabaseIdentity identify(Stop stop) { return mysql::identify_database(cluster_, stop); }

  std::unique_ptr<Connection> connect(Stop stop) { return cluster_.connect(stop); }
  // For a quick query.
  mysql::Cluster::Lease lease(Stop stop) { return cluster_.lease(stop); }
  // For reading rows, whose receiver may block, or ask for a lease().
  mysql::Cluster::Lease lease_for_rows(Stop stop) { return readers_.lease(stop); }

 private:
  mysql::Cluster cluster_;
  Pool<Connection> readers_;
};

}  // namespace rowtide::singlestore
