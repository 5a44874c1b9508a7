#pragma once

#include <functional>
#include <list>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "hub/errors.h"
#include "hub/pipelines/job.h"
#include "hub/storage/hub_store.h"

namespace rowtide::supervisor {

// A job cannot start yet, but can once another job has ended or the pipeline has started.
class Busy : public hub::Conflict {
 public:
  using Conflict::Conflict;
};

// One pipeline's jobs, each on a thread of its own, and those that have ended. The hub's store
// keeps the last 50, and each entity's latest comparison and copy. Safe to call from several
// threads, and no call that only reads waits for the store.
class Jobs {
 public:
  using Work = std::function<Json(Stop)>;
  // Hears of each job's end, on the job's thread and before anybody else can see that it has ended.
  using Listener = std::function<void(const Job&)>;

  Jobs(hub::HubStore& store, std::string pipeline, Listener on_end);
  ~Jobs() { halt(); }

  // Reads the stored jobs. Those that were running have been interrupted.
  void resume();
  // Interrupts the running jobs, and saves no more, since another hub may run the pipeline next.
  void halt();
  // Removes what is stored. No job may be running.
  void forget();

  // These throw Busy if another job has one of the entities, or too many are running. Callers of
  // start() take turns.
  void require_room(const std::set<EntityKey>& entities) const;
  Job start(Job job, Work work);
  void set_schedule(const std::string& id, std::string schedule);
  // Returns once the affected jobs have ended. A job never cancels itself.
  void cancel(const std::function<bool(const Job&)>& is_affected);
  void cancel_all();
  // Adds to Job::outdated of the comparisons and copies that have ended.
  void outdate(const std::set<EntityKey>& keys);

  // The newest first.
  std::vector<Job> all() const;
  // Those that are running, and the last few.
  std::vector<Job> recent() const;
  // These throw hub::NotFound.
  Job find(const std::string& id) const;
  Job await(const std::string& id, Stop stop) const;

 private:
  struct Entry {
    Job job;
    std::jthread thread;
  };

  void require_room_to_wait() const;
  void drop_old();
  void run(Job& job, Work work, Stop stop);
  void save(const std::function<Job()>& read);
  bool is_halted() const;
  const Job& job_of(const std::string& id) const REQUIRES(mutex_);

  hub::HubStore& store_;
  const std::string pipeline_;
  const std::string collection_ = "jobs/" + pipeline_;
  const Listener on_end_;

  mutable Mutex mutex_;
  mutable ConditionVariable ended_;
  bool is_halted_ GUARDED_BY(mutex_) = false;
  std::list<Entry> entries_ GUARDED_BY(mutex_);  // The newest first.
};

}  // namespace rowtide::supervisor
