#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/stop.h"

namespace rowtide {

// Work that is done in steps, by one thread at a time.
class Task {
 public:
  enum class When : std::uint8_t {
    now,
    in_long_turn,  // The next step may take hours.
    on_wake,
    after_delay,  // Or when hurried.
  };

  struct Next {
    When when = When::now;
    std::chrono::milliseconds delay{0};
  };

  virtual ~Task() = default;

  // Does not throw.
  virtual Next step(bool long_turn, Stop stop) = 0;
};

// Runs tasks on a few threads, of which long turns can take only some.
class Scheduler {
 public:
  Scheduler(std::size_t threads, std::size_t long_turns);
  ~Scheduler() { stop(); }

  // Gives a new or sleeping task a step. One that is in a step gets another after it.
  void wake(Task& task) { rouse(task, false); }
  // The same, and also ends a delay.
  void hurry(Task& task) { rouse(task, true); }

  // Cancels the task's step, waits for it, and forgets the task. Nobody may wake it meanwhile.
  void withdraw(Task& task);

  // Cancels the steps that are running and waits for them. No other starts.
  void stop();

 private:
  using Clock = std::chrono::steady_clock;
  using Delays = std::multimap<Clock::time_point, Task*>;

  struct Place {
    enum class State : std::uint8_t { asleep, queued, running, delayed };

    State state = State::asleep;
    bool woken = false;
    bool hurried = false;
    Delays::iterator delay;
    std::stop_source stop;  // Used without the lock, so never assigned.
  };

  void rouse(Task& task, bool hurried);
  void work(Stop stop);
  void enqueue(Task& task, std::deque<Task*>& queue);
  void schedule(Task& task, Task::Next next);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable stepped_;
  std::unordered_map<Task*, Place> places_;
  std::deque<Task*> ready_;
  std::deque<Task*> awaiting_long_turn_;
  Delays delays_;
  std::size_t free_long_turns_;

  std::stop_source stop_;
  std::vector<std::jthread> threads_;
};

}  // namespace rowtide
