#pragma once

#include <optional>

#include "base/pool.h"
#include "clients/s3/bucket.h"
#include "connectors/redshift/connection.h"
#include "sdk/address_watch.h"
#include "sdk/sql/staging.h"

namespace rowtide::redshift {

DatabaseIdentity identify_database(Connection& connection, Stop stop);

// What the writers and readers of one target share. Safe to call from several threads.
class Warehouse {
 public:
  using Lease = Pool<Connection>::Lease;
  using Turn = sql::Turns<TableName>::Turn;

  explicit Warehouse(Endpoint endpoint);

  const Endpoint& endpoint() const { return endpoint_; }
  const Settings& settings() const { return endpoint_.settings; }
  // Null if there is none.
  s3::Bucket* bucket() { return bucket_ ? &*bucket_ : nullptr; }

  Lease lease(Stop stop) { return work_.lease(stop); }
  // Scans have a pool of their own, because a scan can wait for work that needs a connection.
  Lease lease_for_scan(Stop stop) { return scans_.lease(stop); }

  // Writes to a table go one at a time. Redshift enforces no key, so two transactions that could
  // not see each other would both insert it. Take the turn before a connection.
  Turn take_turn(const TableName& table, Stop stop) { return turns_.take(table, stop); }

 private:
  Endpoint endpoint_;
  std::optional<s3::Bucket> bucket_;
  AddressWatch address_;
  Pool<Connection> work_;
  Pool<Connection> scans_;
  sql::Turns<TableName> turns_;
};

}  // namespace rowtide::redshift
