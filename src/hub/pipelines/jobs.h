#pragma once

#include <array>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "config/pipeline.h"
#include "hub/json.h"

namespace rowtide::supervisor {

struct Job {
  enum class State : std::uint8_t { running, done, failed, cancelled };
  static constexpr std::array<std::string_view, 4> state_names{"running", "done", "failed",
                                                               "cancelled"};

  std::string kind;  // "verify", "repair", "retry", "discard", "resync" or "copy".
  std::set<EntityKey> entities;
  bool uses_lanes = false;

  std::string id;
  State state = State::running;
  hub::Time started;
  std::optional<hub::Time> finished;
  std::shared_ptr<const Json> result;  // Once it is done.
  std::vector<Problem> problems;       // Once it has failed.
};

// One pipeline's long tasks, each on a thread of its own, and the last few that have ended. They
// do not outlive the process. Safe to call from several threads.
class Jobs {
 public:
  using Work = std::function<Json(Stop)>;

  ~Jobs();

  // These throw a 409 if another job has one of the entities, or too many are running.
  void require_room(const std::set<EntityKey>& entities) const;
  Job start(Job job, Work work);
  // Returns once those have ended. A job never cancels itself.
  void cancel(const std::function<bool(const Job&)>& is_affected);

  // The newest first.
  std::vector<Job> all() const;
  // These throw a 404.
  Job find(const std::string& id) const;
  Job await(const std::string& id, Stop stop) const;

 private:
  struct Entry {
    Job job;
    std::jthread thread;
  };

  void check_room(const std::set<EntityKey>& entities) const;
  void run(Job& job, Work work, Stop stop);
  const Job& job_of(const std::string& id) const;

  mutable std::mutex mutex_;
  mutable std::condition_variable_any ended_;
  std::list<Entry> entries_;
};

}  // namespace rowtide::supervisor
