#include "base/scheduler.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/threads.h"

namespace rowtide {

void Scheduler::stop() {
  request_stop();
  std::vector<std::jthread> ending;  // Declared first, so that they are joined without the lock.
  const Lock lock(mutex_);
  ending.swap(workers_);
  changed_.notify_all();
}

void Scheduler::wake_after(Task& task, std::chrono::milliseconds delay) {
  const Lock lock(mutex_);
  schedule(task, {Task::When::after_delay, delay});
  add_workers();
}

void Scheduler::withdraw(Task& task) {
  Lock lock(mutex_);
  TaskState& state = tasks_[&task];
  lock.unlock();
  state.stop.request_stop();
  lock.lock();
  stepped_.wait(lock, [&] { return state.stage != TaskState::Stage::running; });
  if (state.stage == TaskState::Stage::delayed) delays_.erase(state.delay);
  std::erase(ready_, &task);
  awaiting_long_turn_.erase(state.place);
  tasks_.erase(&task);
}

void Scheduler::request_step(Task& task, bool hurried) {
  const Lock lock(mutex_);
  TaskState& state = tasks_[&task];
  if (state.stage == TaskState::Stage::running) {
    state.woken = true;
    state.hurried |= hurried;
  } else if (state.stage == TaskState::Stage::asleep) {
    enqueue(task);
  } else if (state.stage == TaskState::Stage::awaiting_long_turn) {
    awaiting_long_turn_.erase(state.place);
    enqueue(task);
  } else if (state.stage == TaskState::Stage::delayed && hurried) {
    delays_.erase(state.delay);
    enqueue(task);
  }
  add_workers();
}

void Scheduler::enqueue(Task& task) {
  tasks_[&task].stage = TaskState::Stage::queued;
  ready_.push_back(&task);
  changed_.notify_one();
}

void Scheduler::schedule(Task& task, Task::Next next) {
  TaskState& state = tasks_[&task];
  if (next.when != Task::When::in_long_turn) {
    state.place = 0;
  } else if (state.place == 0) {
    state.place = ++last_place_;
  }
  if (state.stop.stop_requested()) {
    state.stage = TaskState::Stage::asleep;
    stepped_.notify_all();
  } else if (next.when == Task::When::in_long_turn && !state.woken) {
    state.stage = TaskState::Stage::awaiting_long_turn;
    awaiting_long_turn_.emplace(state.place, &task);
    changed_.notify_one();
  } else if (next.when == Task::When::on_wake && !state.woken) {
    state.stage = TaskState::Stage::asleep;
  } else if (next.when == Task::When::after_delay && !state.hurried) {
    state.stage = TaskState::Stage::delayed;
    state.delay = delays_.emplace(Clock::now() + next.delay, &task);
    changed_.notify_all();  // Idle threads must learn of the new deadline.
  } else {
    enqueue(task);
  }
}

// One for each step that is running or could start, and one to time all the delays.
std::size_t Scheduler::workers_needed() const {
  return running_steps_ + ready_.size() + std::min(awaiting_long_turn_.size(), free_long_turns_) +
         (delays_.empty() ? 0 : 1);
}

void Scheduler::add_workers() {
  const std::size_t needed = std::min(workers_needed(), most_workers_);
  if (needed < workers_.size() || stop_.stop_requested()) return;
  shrinks_at_ = Clock::now() + idle_limit_;
  try {
    while (workers_.size() < needed) {
      workers_.push_back(start_thread([this](Stop) { work(stop_.get_token()); }, pipeline_));
    }
  } catch (const std::system_error&) {
    if (workers_.empty()) throw;  // Otherwise the present workers get to the tasks in time.
  }
}

Task* Scheduler::take_next() {
  if (free_long_turns_ > 0 && !awaiting_long_turn_.empty()) {
    return awaiting_long_turn_.extract(awaiting_long_turn_.begin()).mapped();
  }
  if (ready_.empty()) return nullptr;
  Task* const first = ready_.front();
  ready_.pop_front();
  return first;
}

void Scheduler::work(Stop stop) {
  Lock lock(mutex_);
  while (!stop.stop_requested()) {
    while (!delays_.empty() && delays_.begin()->first <= Clock::now()) {
      enqueue(*delays_.extract(delays_.begin()).mapped());
    }
    Task* const next_task = take_next();
    if (next_task == nullptr) {
      const bool is_spare = workers_.size() > workers_needed();
      if (is_spare && Clock::now() >= shrinks_at_) {
        const auto self =
            std::ranges::find(workers_, std::this_thread::get_id(), &std::jthread::get_id);
        ended_ = std::move(*self);
        workers_.erase(self);
        return;
      }
      // A worker that is needed looks again after a while, as the need may pass unannounced.
      Clock::time_point until = is_spare ? shrinks_at_ : Clock::now() + idle_limit_;
      if (!delays_.empty()) until = std::min(until, delays_.begin()->first);
      changed_.wait_until(lock, until);
      continue;
    }

    Task& task = *next_task;
    TaskState& state = tasks_[&task];
    const bool long_turn = state.place != 0 && free_long_turns_ > 0;
    if (long_turn) state.place = 0;
    state.stage = TaskState::Stage::running;
    state.woken = false;
    state.hurried = false;
    if (long_turn) --free_long_turns_;
    ++running_steps_;
    add_workers();
    lock.unlock();
    const Task::Next next = [&] {
      const std::stop_callback pass_on(stop, [&] { state.stop.request_stop(); });
      return task.step(long_turn, state.stop.get_token());
    }();
    lock.lock();
    if (long_turn) ++free_long_turns_;
    --running_steps_;
    schedule(task, next);
  }
}

}  // namespace rowtide
