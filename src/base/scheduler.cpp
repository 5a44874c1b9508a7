#include "base/scheduler.h"

#include "base/log.h"

namespace rowtide {

Scheduler::Scheduler(std::size_t threads, std::size_t long_turns) : free_long_turns_(long_turns) {
  for (std::size_t i = 0; i < threads; ++i) {
    threads_.emplace_back([this, pipeline = log::pipeline()] {
      log::set_pipeline(pipeline);
      work(stop_.get_token());
    });
  }
}

void Scheduler::stop() {
  stop_.request_stop();
  {
    const std::lock_guard lock(mutex_);
    changed_.notify_all();
  }
  threads_.clear();
}

void Scheduler::withdraw(Task& task) {
  std::unique_lock lock(mutex_);
  Place& place = places_[&task];
  lock.unlock();
  place.stop.request_stop();
  lock.lock();
  stepped_.wait(lock, [&] { return place.state != Place::State::running; });
  if (place.state == Place::State::delayed) delays_.erase(place.delay);
  std::erase(ready_, &task);
  std::erase(awaiting_long_turn_, &task);
  places_.erase(&task);
}

void Scheduler::rouse(Task& task, bool hurried) {
  const std::lock_guard lock(mutex_);
  Place& place = places_[&task];
  if (place.state == Place::State::running) {
    place.woken = true;
    place.hurried |= hurried;
  } else if (place.state == Place::State::asleep) {
    enqueue(task, ready_);
  } else if (place.state == Place::State::delayed && hurried) {
    delays_.erase(place.delay);
    enqueue(task, ready_);
  }
}

void Scheduler::enqueue(Task& task, std::deque<Task*>& queue) {
  places_[&task].state = Place::State::queued;
  queue.push_back(&task);
  changed_.notify_one();
}

void Scheduler::schedule(Task& task, Task::Next next) {
  Place& place = places_[&task];
  if (place.stop.stop_requested()) {
    place.state = Place::State::asleep;
    stepped_.notify_all();
  } else if (next.when == Task::When::in_long_turn) {
    enqueue(task, awaiting_long_turn_);
  } else if (next.when == Task::When::on_wake && !place.woken) {
    place.state = Place::State::asleep;
  } else if (next.when == Task::When::after_delay && !place.hurried) {
    place.state = Place::State::delayed;
    place.delay = delays_.emplace(Clock::now() + next.delay, &task);
    changed_.notify_all();  // Idle threads must learn of the new deadline.
  } else {
    enqueue(task, ready_);
  }
}

void Scheduler::work(Stop stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    while (!delays_.empty() && delays_.begin()->first <= Clock::now()) {
      enqueue(*delays_.extract(delays_.begin()).mapped(), ready_);
    }
    const bool long_turn = free_long_turns_ > 0 && !awaiting_long_turn_.empty();
    std::deque<Task*>& queue = long_turn ? awaiting_long_turn_ : ready_;
    if (queue.empty()) {
      if (delays_.empty()) {
        changed_.wait(lock);
      } else {
        changed_.wait_until(lock, Clock::time_point(delays_.begin()->first));
      }
      continue;
    }

    Task& task = *queue.front();
    queue.pop_front();
    Place& place = places_[&task];
    place.state = Place::State::running;
    place.woken = false;
    place.hurried = false;
    if (long_turn) --free_long_turns_;
    lock.unlock();
    const Task::Next next = [&] {
      const std::stop_callback pass_on(stop, [&] { place.stop.request_stop(); });
      return task.step(long_turn, place.stop.get_token());
    }();
    lock.lock();
    if (long_turn) ++free_long_turns_;
    schedule(task, next);
  }
}

}  // namespace rowtide
