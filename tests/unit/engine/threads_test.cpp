#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <latch>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/memory_budget.h"
#include "base/scheduler.h"
#include "base/threads.h"
#include "config/pipeline.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;
using When = Task::When;

class ScriptedTask final : public Task {
 public:
  explicit ScriptedTask(std::function<Next(bool, Stop)> script) : script_(std::move(script)) {}
  Next step(bool long_turn, Stop stop) override { return script_(long_turn, stop); }

 private:
  std::function<Next(bool, Stop)> script_;
};

TEST(Scheduler, NoWakeIsLostAndNoTwoStepsOverlap) {
  std::atomic<int> posted = 0;
  int handled = 0;  // Not atomic, so that overlapping steps are a data race.
  std::latch done(1);
  ScriptedTask task([&](bool, Stop) {
    if (std::exchange(handled, posted.load()) < 2000 && handled == 2000) done.count_down();
    return Task::Next{When::on_wake};
  });
  Scheduler scheduler(4, 1);
  for_each_in_parallel(2000, 3,
                       [&](std::size_t, Stop) {
                         ++posted;
                         scheduler.wake(task);
                       },
                       {});
  done.wait();
  scheduler.stop();
  EXPECT_EQ(handled, 2000);
}

TEST(Scheduler, LongTurnsLeaveThreadsForOtherTasks) {
  std::atomic<int> in_long_turn = 0;
  std::latch started(1);
  const auto copy_for_ever = [&](bool long_turn, Stop stop) {
    if (!long_turn) return Task::Next{When::in_long_turn};
    if (++in_long_turn == 1) started.count_down();
    sleep_unless_stopped(1h, stop);
    return Task::Next{When::on_wake};
  };
  std::latch stepped(1);
  ScriptedTask first(copy_for_ever);
  ScriptedTask second(copy_for_ever);
  ScriptedTask quick([&](bool, Stop) {
    stepped.count_down();
    return Task::Next{When::on_wake};
  });
  Scheduler scheduler(2, 1);
  scheduler.wake(first);
  scheduler.wake(second);
  started.wait();
  scheduler.wake(quick);
  stepped.wait();
  EXPECT_EQ(in_long_turn, 1);
}

TEST(Scheduler, HurryingEndsADelay) {
  std::atomic<int> steps = 0;
  ScriptedTask task([&](bool, Stop) {
    ++steps;
    steps.notify_all();
    return Task::Next{When::after_delay, 1h};
  });
  Scheduler scheduler(1, 1);
  scheduler.wake(task);
  steps.wait(0);
  scheduler.hurry(task);
  steps.wait(1);
  EXPECT_EQ(steps, 2);
}

TEST(Scheduler, ABusyTaskCanBeWithdrawnAtAnyMoment) {
  std::atomic<int> steps = 0;
  ScriptedTask task([&](bool, Stop) {
    ++steps;
    steps.notify_all();
    return Task::Next{When::now};
  });
  Scheduler scheduler(2, 1);
  for (int round = 0; round < 500; ++round) {
    ASSERT_EQ(steps, 0);
    scheduler.wake(task);
    steps.wait(0);
    scheduler.withdraw(task);
    steps = 0;
  }
}

TEST(Scheduler, OneTaskUsesOneThread) {
  std::set<std::thread::id> threads;
  int steps = 0;
  std::latch done(1);
  ScriptedTask task([&](bool, Stop) {
    threads.insert(std::this_thread::get_id());
    if (++steps < 50) return Task::Next{steps % 2 == 0 ? When::now : When::after_delay, 1ms};
    done.count_down();
    return Task::Next{When::on_wake};
  });
  Scheduler scheduler(8, 1);
  scheduler.wake(task);
  done.wait();
  scheduler.stop();
  EXPECT_EQ(threads.size(), 1);
}

TEST(Scheduler, ABlockedTaskDelaysNoOtherUntilTheLimitIsReached) {
  std::atomic<int> blocked = 0;
  const auto block = [&](bool, Stop stop) {
    ++blocked;
    blocked.notify_all();
    sleep_unless_stopped(1h, stop);
    return Task::Next{When::on_wake};
  };
  ScriptedTask first(block);
  ScriptedTask delayed(block);
  ScriptedTask third(block);
  Scheduler scheduler(2, 1);
  scheduler.wake_after(delayed, 20ms);
  scheduler.wake(first);
  blocked.wait(0);
  blocked.wait(1);
  scheduler.wake(third);
  sleep_for(50ms, {});
  EXPECT_EQ(blocked, 2);
  scheduler.withdraw(first);
  blocked.wait(2);
}

TEST(Scheduler, AnIdleWorkerEndsAndAnotherStartsLater) {
  static std::atomic<int> ended;
  struct CountsItsEnd {
    ~CountsItsEnd() { ++ended; }
  };
  ended = 0;
  ScriptedTask task([](bool, Stop) {
    thread_local const CountsItsEnd watcher;
    return Task::Next{When::on_wake};
  });
  Scheduler scheduler(8, 1, 1ms);
  for (int round = 0; round < 3; ++round) {
    scheduler.wake(task);
    const Deadline deadline(60s);
    while (ended == round) sleep_for(1ms, deadline.token());
    EXPECT_EQ(ended, round + 1);
  }
}

TEST(Threads, LogUnderThePipelineThatStartedThem) {
  std::string in_worker;
  std::string in_copy;
  std::latch done(1);
  ScriptedTask task([&](bool, Stop stop) {
    in_worker = log::pipeline();
    for_each_in_parallel(
        1, 1, [&](std::size_t, Stop) { in_copy = log::pipeline(); }, stop);
    done.count_down();
    return Task::Next{When::on_wake};
  });
  log::set_pipeline("shop");
  Scheduler scheduler(1, 1);
  log::set_pipeline("");  // The thread that wakes a task need not belong to the pipeline.
  scheduler.wake(task);
  done.wait();
  EXPECT_EQ(in_worker, "shop");
  EXPECT_EQ(in_copy, "shop");
}

TEST(ThreadGroup, TheFirstFailureStopsTheOthers) {
  Handoff<int> never_filled;
  ThreadGroup group(std::stop_token{});
  group.start([&](Stop stop) { never_filled.take(stop); });
  group.start([](Stop) { throw std::range_error("first"); });
  EXPECT_THROW(group.join(), std::range_error);
}

TEST(MemoryBudget, GrantsShrinkRatherThanRunOut) {
  MemoryBudget budget(8 * mebibyte);
  auto first = budget.reserve(100 * mebibyte, {});
  EXPECT_EQ(first.bytes(), 4 * mebibyte);
  EXPECT_EQ(budget.reserve(100 * mebibyte, {}).bytes(), 2 * mebibyte);
  first.shrink_to(0);
  EXPECT_EQ(budget.reserve(100 * mebibyte, {}).bytes(), 4 * mebibyte);
}

TEST(MemoryBudget, BatchesGetWhatChargesLeave) {
  MemoryBudget budget(40 * mebibyte);
  const auto some = budget.charge(20 * mebibyte);
  EXPECT_EQ(budget.reserve(100 * mebibyte, {}).bytes(), 10 * mebibyte);
  auto more = budget.charge(30 * mebibyte);
  EXPECT_TRUE(budget.is_overdrawn());
  EXPECT_EQ(budget.reserve(100 * mebibyte, {}).bytes(), 4 * mebibyte);
  more.reset();
  EXPECT_FALSE(budget.is_overdrawn());
}

TEST(MemoryBudget, WaitingForItCanBeCancelled) {
  MemoryBudget budget(MemoryBudget::smallest_grant);
  const auto all = budget.reserve(mebibyte, {});
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(budget.reserve(1, stop.get_token()), Cancelled);
}

}  // namespace
}  // namespace rowtide
