#pragma once

#include <optional>

#include "base/pool.h"
#include "clients/s3/bucket.h"
#include "connectors/redshift/connection.h"
#include "connectors/redshift/table_turns.h"
#include "sdk/address_watch.h"

namespace rowtide::redshift {

DatabaseIdentity identify_database(Connection& connection, Stop stop);

// What the writers and readers of one target share. Safe to call from several threads.
class Warehouse {
 public:
  using Lease = Pool<Connection>::Lease;
  using Turn = TableTurns::Turn;

  explicit Warehouse(Endpoint endpoint);

  const Endpoint& endpoint() const { return endpoint_; }
  const Settings& settings() const { return endpoint_.settings; }
  // Null if there is none.
  s3::Bucket* bucket() { return bucket_ ? &*bucket_ : nullptr; }

  Lease lease(Stop stop) { return work_.lease(stop); }
  Lease lease_for_long(Stop stop) { return work_.lease_for_long(stop); }
  // Scans have a pool of their own, because a scan can wait for work that needs a connection.
  Lease lease_for_scan(Stop stop) { return scans_.lease(stop); }

  // Writes to a table go one at a time. Redshift enforces no key, so two transactions that could
  // not see each other would both insert it. Take the turn before a lease(), and after a
  // lease_for_long().
  Turn take_turn(const TableName& table, Stop stop) { return turns_.take(table, {}, stop); }
  TableTurns& turns() { return turns_; }

 private:
  Endpoint endpoint_;
  std::optional<s3::Bucket> bucket_;
  AddressWatch address_;
  Pool<Connection> work_;
  Pool<Connection> scans_;
  TableTurns turns_;
};

}  // namespace rowtide::redshift
