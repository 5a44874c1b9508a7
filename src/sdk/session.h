#pragma once

#include <memory>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "sdk/table_mapping.h"

namespace rowtide {

// One thread's writes to a target: it writes through the Writer of each table, and then commits.
//
// A write is durable only once commit() has returned. A target with transactions keeps one open
// from the first write until then, and holds a connection for it. A target without them may write
// at once, and its commit() waits for what is still on its way. Between a commit and the next write
// a session holds no connection, so a thousand lanes can share a few.
//
// Once any call of the session or of its writers has thrown, the session has dropped whatever it
// could of the work since the last commit, and holds no connection. Some of that work may have
// landed all the same. See SessionOptions::is_atomic for the one exception.
template <typename Writer>
class Session {
 public:
  // Abandons work in flight. Never commits.
  virtual ~Session() = default;

  // The writer must not outlive the session, and must still exist when its writes are committed.
  virtual std::unique_ptr<Writer> open_writer(const TableMapping& mapping, Stop stop) = 0;

  // Returns what the user should know about the writes, though they succeeded. It may refuse a row
  // just as a write may.
  virtual std::vector<Problem> commit(Stop stop) = 0;
};

}  // namespace rowtide
