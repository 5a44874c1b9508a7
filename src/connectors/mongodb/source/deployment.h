#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>

#include "clients/bson/bson.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/source/fields.h"
#include "model/table_name.h"

namespace rowtide::mongodb {

// A place in the oplog: seconds in the upper half, and a counter in the lower. Zero is none.
using ClusterTime = std::uint64_t;

ClusterTime time_in(BsonView timestamp);
Bson timestamp_of(ClusterTime time);

// The replica set or cluster that a source reads. Safe to call from several threads.
//
// Its reads see only what a majority has, as the stream does, so no failover can take it back. They
// see all that it has heard of, so a read is never older than a change that was delivered before.
class Deployment {
 public:
  using Visitor = std::function<void(BsonView document)>;

  explicit Deployment(const Endpoint& endpoint) : database_(endpoint) {}

  Database& database() { return database_; }
  const Endpoint& endpoint() const { return database_.endpoint(); }
  const Settings& settings() const { return endpoint().settings; }
  MetFields& met_fields() { return met_fields_; }

  void hear_of(ClusterTime time);
  // The time of the latest write, whether or not a majority has it.
  ClusterTime now(Stop stop);
  // The same as of the shards that hold a collection. Later reads see all up to it.
  ClusterTime hear_of_writes_to(const TableName& collection, Stop stop);

  // Gives the reply's cursor.
  Bson find(const TableName& collection, std::initializer_list<BsonField> fields, Stop stop);
  // Visits all that a command's cursor gives. `visit` must not call the deployment.
  void read_all(const std::string& database, std::initializer_list<BsonField> command,
                const Visitor& visit, Stop stop);

 private:
  Database database_;
  MetFields met_fields_;
  std::atomic<ClusterTime> heard_of_ = 0;
};

// The collection part of a cursor's namespace, which getMore and killCursors ask for.
std::string collection_of_cursor(BsonView cursor);

}  // namespace rowtide::mongodb
