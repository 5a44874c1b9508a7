#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "config/pipeline.h"
#include "hub/errors.h"
#include "hub/json.h"

namespace rowtide::supervisor {

// A long task that a user or a schedule has asked for, and how it went.
struct Job {
  enum class State : std::uint8_t { running, done, failed, cancelled };
  static constexpr std::array<std::string_view, 4> state_names{"running", "done", "failed",
                                                               "cancelled"};

  std::string kind;  // "copy", or an action of PipelineHost::start_job().
  std::set<EntityKey> entities;
  bool uses_lanes = false;  // If so, it must end before the running pipeline does.

  std::string id;
  State state = State::running;
  hub::Time started;
  std::optional<hub::Time> finished;
  std::shared_ptr<const Json> result;  // Once it is done.
  std::vector<Problem> problems;       // Once it has failed.

  // A wait leaves its entities alone, so it keeps no other job from them.
  bool only_waits() const { return kind == "wait"; }
};

bool has_any_of(const Job& job, const std::set<EntityKey>& keys);

// A job cannot start yet, but can once another job has ended or the pipeline has started.
class Busy : public hub::Conflict {
 public:
  using Conflict::Conflict;
};

// One pipeline's jobs, each on a thread of its own, and the last few that have ended. They
// do not outlive the process. Safe to call from several threads.
class Jobs {
 public:
  using Work = std::function<Json(Stop)>;

  ~Jobs() { cancel_all(); }

  // These throw Busy if another job has one of the entities, or too many are running.
  void require_room(const std::set<EntityKey>& entities) const;
  Job start(Job job, Work work);
  // Returns once the affected jobs have ended. A job never cancels itself.
  void cancel(const std::function<bool(const Job&)>& is_affected);
  void cancel_all();

  // The newest first.
  std::vector<Job> all() const;
  // These throw hub::NotFound.
  Job find(const std::string& id) const;
  Job await(const std::string& id, Stop stop) const;

 private:
  struct Entry {
    Job job;
    std::jthread thread;
  };

  void check_room(const std::set<EntityKey>& entities) const REQUIRES(mutex_);
  void check_room_to_wait() const REQUIRES(mutex_);
  void run(Job& job, Work work, Stop stop);
  const Job& job_of(const std::string& id) const REQUIRES(mutex_);

  mutable Mutex mutex_;
  mutable ConditionVariable ended_;
  std::list<Entry> entries_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::supervisor
