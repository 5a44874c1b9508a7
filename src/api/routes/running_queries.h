#pragma once

#include <functional>
#include <list>
#include <stop_token>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "hub/json.h"
#include "sdk/query.h"

namespace rowtide::api {

// The queries that a hub is running. Safe to call from several threads.
class RunningQueries {
 public:
  static constexpr std::size_t most = 8;

  struct Entry {
    std::string pipeline;
    std::string id;
    std::string target;  // Empty for the source.
    std::string user;
    std::string text;
    hub::Time started;
    std::stop_source stop;
  };

  // Runs `work` on this thread, and stops it at `time_limit`, on cancel() or with `stop`. Throws
  // hub::Conflict if there is no room or the id is taken.
  QueryResult run(Entry entry, std::chrono::milliseconds time_limit,
                  const std::function<QueryResult(Stop)>& work, Stop stop);
  // Returns once the query has ended. Throws hub::NotFound.
  void cancel(const std::string& pipeline, const std::string& id, Stop stop);
  // The oldest first.
  std::vector<Entry> of(const std::string& pipeline) const;

 private:
  using Place = std::list<Entry>::iterator;

  Place find(const std::string& pipeline, const std::string& id) REQUIRES(mutex_);
  Place admit(Entry entry);

  mutable Mutex mutex_;
  ConditionVariable ended_;
  std::list<Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::api
