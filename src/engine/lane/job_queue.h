#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <list>
#include <memory>
#include <mutex>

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

  // Withdraws its job when destroyed, or waits for it if it is running.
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
  // Notes the jobs that are waiting now. Only for those is what the lane finds out next news.
  void admit();
  // Runs the admitted jobs. One that meets SchemaChanged or NeedsResync stays for another try.
  // Returns false if one failed, which may have left a write in doubt.
  bool run_admitted(const std::shared_ptr<OpenTable>& table, Stop stop);
  // Fails the admitted jobs whose patience does not cover `problem`.
  void fail(const Problem& problem);

 private:
  std::shared_ptr<Job> start_next();
  void finish(const std::shared_ptr<Job>& job, std::exception_ptr failure);

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<std::shared_ptr<Job>> waiting_;
};

}  // namespace rowtide
