#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/log.h"
#include "base/mutex.h"
#include "base/stop.h"

namespace rowtide {

// Work that is done in steps, by one thread at a time.
class Task {
 public:
  enum class When : std::uint8_t {
    now,
    // The next step may take hours, as a copy does. A wake meanwhile brings an ordinary step, and
    // the task keeps its place in the queue if it asks again.
    in_long_turn,
    on_wake,      // After Scheduler::wake() or hurry().
    after_delay,  // Or sooner, after Scheduler::hurry().
  };

  struct Next {
    When when = When::now;
    std::chrono::milliseconds delay{0};
  };

  virtual ~Task() = default;

  // Returns when the next step is due. Must not throw.
  virtual Next step(bool long_turn, Stop stop) = 0;
};

// Runs tasks on a pool of worker threads, which log under the pipeline of the thread that made the
// scheduler. Safe to call from several threads.
//
// A worker is started only when a task is ready, or a delay must be timed, and no worker is free.
// Free workers end once the pool has had more than it needs for `idle_limit`.
class Scheduler {
 public:
  // At most `long_turns` of the `threads` are in long turns at once.
  Scheduler(std::size_t threads, std::size_t long_turns,
            std::chrono::milliseconds idle_limit = std::chrono::seconds(5))
      : most_workers_(threads), idle_limit_(idle_limit), free_long_turns_(long_turns) {}
  ~Scheduler() { stop(); }

  // Gives a new or sleeping task a step. A task that is in a step gets another after it.
  void wake(Task& task) { request_step(task, false); }
  // Like wake(), and also ends a delay.
  void hurry(Task& task) { request_step(task, true); }
  // Gives a new task its first step after a delay.
  void wake_after(Task& task, std::chrono::milliseconds delay);

  // Cancels the task's step, waits for it, and forgets the task. Nobody may wake it meanwhile.
  void withdraw(Task& task);

  // Cancels the steps that are running. No other step starts.
  void request_stop() { stop_.request_stop(); }
  // Like request_stop(), and also waits for those steps.
  void stop();

 private:
  using Clock = std::chrono::steady_clock;
  using Delays = std::multimap<Clock::time_point, Task*>;

  struct TaskState {
    enum class Stage : std::uint8_t { asleep, queued, awaiting_long_turn, running, delayed };

    Stage stage = Stage::asleep;
    bool woken = false;  // During the present step, as is `hurried`.
    bool hurried = false;
    Delays::iterator delay;
    std::uint64_t place = 0;  // In the queue for long turns, or 0.
    std::stop_source stop;    // Used without the lock, so never assigned.
  };

  void request_step(Task& task, bool hurried);
  void work(Stop stop);
  void enqueue(Task& task) REQUIRES(mutex_);
  Task* take_next() REQUIRES(mutex_);
  void schedule(Task& task, Task::Next next) REQUIRES(mutex_);
  std::size_t workers_needed() const REQUIRES(mutex_);
  void add_workers() REQUIRES(mutex_);

  const std::size_t most_workers_;
  const std::chrono::milliseconds idle_limit_;
  const std::string pipeline_ = log::pipeline();
  std::stop_source stop_;

  Mutex mutex_;
  ConditionVariable changed_;
  ConditionVariable stepped_;
  std::unordered_map<Task*, TaskState> tasks_ GUARDED_BY(mutex_);
  std::deque<Task*> ready_ GUARDED_BY(mutex_);
  std::map<std::uint64_t, Task*> awaiting_long_turn_ GUARDED_BY(mutex_);  // By place.
  std::uint64_t last_place_ GUARDED_BY(mutex_) = 0;
  Delays delays_ GUARDED_BY(mutex_);
  std::size_t free_long_turns_ GUARDED_BY(mutex_);
  std::size_t running_steps_ GUARDED_BY(mutex_) = 0;
  Clock::time_point shrinks_at_ GUARDED_BY(mutex_);  // Put off whenever every worker is needed.
  std::vector<std::jthread> workers_ GUARDED_BY(mutex_);
  // A thread cannot join itself, so a worker that ends stays here until the next one does.
  std::jthread ended_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
