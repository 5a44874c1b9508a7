#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>

#include "clients/bson/bson.h"
#include "connectors/mongodb/connection.h"
#include "connectors/mongodb/source/deployment.h"
#include "model/change.h"
#include "model/table_name.h"

namespace rowtide::mongodb {

// Where a change stream goes on. Its stored form is in docs/formats.md.
struct ResumePoint {
  static ResumePoint decode(const Position& position);
  Position encode() const;

  // Moves on to a resume token, unless it is past that already. Returns whether it moved.
  bool advance(BsonView next_token);

  ClusterTime time = 0;
  Bson token;         // Missing at first: the stream then starts with `time`.
  std::string scope;  // Watch::scope() of the stream that gave the token.
};

// The server's cursor on the changes of some collections, with a connection of its own.
class Watch {
 public:
  enum class Detail : std::uint8_t {
    keys,       // No event has a document.
    logged,     // Inserts and replacements have theirs.
    looked_up,  // So have updates, as it is when the event is read.
  };

  // Each call throws Gap if the oplog no longer continues from where it is to.
  Watch(const Endpoint& endpoint, std::span<const TableName> collections);

  // Differs for other collections.
  const std::string& scope() const { return scope_; }
  bool is_open() const { return cursor_ != 0; }

  // Closes any earlier cursor. The new one may repeat events that have the point's time.
  void open(const ResumePoint& from, Detail detail, Stop stop);
  void close(Stop stop);
  // Gives the server's reply. After a failure, or the last event of a database, it is closed.
  Bson next(std::int64_t most, std::chrono::milliseconds wait, Stop stop);

 private:
  Bson run(const Bson& command, Stop stop);

  Connection connection_;
  std::int64_t time_limit_;
  std::string database_;  // `admin` to watch all of them.
  Bson match_;
  std::string scope_;
  std::int64_t cursor_ = 0;
  std::string cursor_collection_;
};

}  // namespace rowtide::mongodb
