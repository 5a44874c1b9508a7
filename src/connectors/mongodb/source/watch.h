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
#include "sdk/change_log.h"

namespace rowtide::mongodb {

// The place from which a change stream resumes. Its stored form is in docs/formats.md.
struct ResumePoint {
  static ResumePoint decode(const Position& position);
  Position encode() const;

  // Moves to a resume token, unless the point is already at or past it. Returns whether it moved.
  bool advance(BsonView next_token);

  ClusterTime time = 0;
  Bson token;         // Missing until a stream has given one. A stream then starts at `time`.
  std::string scope;  // Watch::scope() of the stream that gave the token.
};

// The server's cursor on the changes of some collections, with a connection of its own. Its calls
// throw Gap if the oplog no longer reaches back to the resume point.
class Watch {
 public:
  enum class Detail : std::uint8_t {
    keys,       // No event has a document.
    logged,     // Inserts and replacements have their documents.
    looked_up,  // Updates too have theirs, in the version at the time of reading.
  };

  Watch(const Endpoint& endpoint, std::span<const TableName> collections);

  // A hash of the set of collections that it watches.
  const std::string& scope() const { return scope_; }
  bool is_open() const { return cursor_ != 0; }

  // Closes any earlier cursor. The new one may repeat events that have the point's time.
  void open(const ResumePoint& from, Detail detail, Stop stop);
  void close(Stop stop);
  // Returns the server's reply. The cursor is closed after a failure, and after the event that
  // invalidates it, such as the drop of its database.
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
