#pragma once

#include <cstdint>
#include <exception>
#include <list>
#include <memory>

#include "base/mutex.h"
#include "engine/verify/comparison.h"

namespace rowtide {

// Jobs that other threads want run in a lane, once it has caught up.
class JobQueue {
  struct Job;

 public:
  enum class Patience : std::uint8_t {
    none,     // Fails as soon as the entity does.
    outages,  // Waits out failures that need no person.
  };

  // The poster's handle on a job. Destroying it withdraws the job, or waits for it if it is
  // running.
  class Receipt {
   public:
    Receipt(Receipt&&) = default;
    Receipt& operator=(Receipt&&) = delete;
    ~Receipt();

    // Throws what the job threw, or the entity's problem.
    void wait(Stop stop);

   private:
    friend class JobQueue;
    Receipt(JobQueue& queue, std::shared_ptr<Job> job) : queue_(&queue), job_(std::move(job)) {}

    JobQueue* queue_;
    std::shared_ptr<Job> job_;
  };

  Receipt post(TableJob work, Patience patience);

  // The rest is for the lane.

  bool empty() const;
  // A job may run only once the lane has caught up with everything committed before it was posted.
  // admit() marks the jobs that the next watermark will cover; later ones wait for another.
  void admit();
  // Runs the admitted jobs. One that meets SchemaChanged stays for another try.
  // Returns false if one failed, which may have left a write in doubt.
  bool run_admitted(const std::shared_ptr<OpenTable>& table, Stop stop);
  // Fails the admitted jobs whose patience does not cover `problem`.
  void fail(const Problem& problem);

 private:
  std::shared_ptr<Job> start_next();
  void finish(const std::shared_ptr<Job>& job, std::exception_ptr failure);

  mutable Mutex mutex_;
  ConditionVariable changed_;
  std::list<std::shared_ptr<Job>> waiting_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
