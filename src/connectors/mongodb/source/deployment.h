#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string>

#include "clients/bson/bson.h"
#include "connectors/mongodb/database.h"
#include "connectors/mongodb/source/fields.h"
#include "model/change.h"
#include "model/table_name.h"

namespace rowtide::mongodb {

// A place in the oplog: seconds in the upper half, and a counter in the lower. Zero is none.
using ClusterTime = std::uint64_t;

ClusterTime time_in(BsonView timestamp);
Bson timestamp_of(ClusterTime time);

// The replica set or cluster that a source reads. Safe to call from several threads.
//
// Reads return only what a majority of members has, as the change stream does, so a failover cannot
// undo what they saw. They also wait until the server has reached the read time, so a read is never
// older than a change that the stream has already delivered.
class Deployment {
 public:
  using Visitor = std::function<void(BsonView document)>;

  explicit Deployment(const Endpoint& endpoint) : database_(endpoint) {}

  Database& database() { return database_; }
  const Endpoint& endpoint() const { return database_.endpoint(); }
  const Settings& settings() const { return endpoint().settings; }
  DiscoveredFields& discovered_fields() { return discovered_fields_; }

  // Makes later calls of find() see all writes up to `time`.
  void advance_read_time(ClusterTime time);
  // The time of the latest write, whether or not a majority has it.
  ClusterTime now(Stop stop);
  CommitTime wall_time(Stop stop);
  bool is_sharded(Stop stop);
  // Advances the read time to the latest write on the shards that hold the collection, waits until
  // a majority has that write, and returns its time.
  ClusterTime await_writes_to(const TableName& collection, Stop stop);

  // Runs `find` with these further fields at the read time or later, and returns the reply's
  // cursor.
  Bson find(const TableName& collection, std::initializer_list<BsonField> fields, Stop stop);
  // An array of the documents that had these ids at `time`, as they were then. It lacks those that
  // do not fit one reply, and is missing if the server can no longer read at that time.
  Bson versions_at(ClusterTime time, const TableName& collection, std::span<const Bson> ids,
                   Stop stop);
  // Visits every document of a command's cursor. `visit` must not call the deployment, because this
  // holds a connection meanwhile.
  void read_all(const std::string& database, std::initializer_list<BsonField> command,
                const Visitor& visit, Stop stop);

 private:
  Database database_;
  DiscoveredFields discovered_fields_;
  std::atomic<ClusterTime> read_time_ = 0;
};

// The collection part of a cursor's namespace, which getMore and killCursors ask for.
std::string collection_of_cursor(BsonView cursor);

}  // namespace rowtide::mongodb
