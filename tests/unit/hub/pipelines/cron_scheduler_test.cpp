#include "hub/pipelines/cron_scheduler.h"

#include <gmock/gmock.h>

#include <atomic>

#include "base/log.h"
#include "hub/scratch_hub.h"

namespace rowtide::supervisor {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

class CronSchedulerTest : public hub::HubTest {
 protected:
  static constexpr hub::Time midnight = std::chrono::sys_days(2026y / 1 / 1);

  CronSchedulerTest() {
    log::debug("test", "");  // Before any thread, for ThreadSanitizer.
    restart(midnight);
  }

  void restart(hub::Time now) {
    scheduler_.emplace("shop", hub_, [this](const ScheduleConfig&, Stop stop) {
      while (is_stuck_) sleep_for(1ms, stop);
      return ScheduledRun{ScheduledRun::State::ok, {.code = "ran"}};
    });
    scheduler_->set({hourly_}, now);
  }

  ScheduleStatus status() const { return scheduler_->statuses().at(0); }

  void tick_and_finish(hub::Time now) {
    scheduler_->tick(now);
    while (status().last && status().last->state == ScheduledRun::State::running)
      sleep_for(1ms, {});
  }

  // The newest first.
  std::vector<std::string> told() const {
    std::vector<std::string> codes;
    const auto all = [](const hub::Notification&) { return true; };
    for (const auto& one : hub_.notifications.read(0, hub::HubStore::end_of_log, 100, all)) {
      codes.push_back(one.problem.code);
    }
    return codes;
  }

  ScheduleConfig hourly_{.name = "check", .cron = "0 * * * *", .time_zone = "UTC"};
  std::atomic<bool> is_stuck_ = false;
  std::optional<CronScheduler> scheduler_;
};

TEST_F(CronSchedulerTest, RunsOnceAtEachTimeEvenIfTheClockGoesBack) {
  tick_and_finish(midnight + 1h - 1s);
  EXPECT_THAT(told(), IsEmpty());
  for (const auto after : {0s, 1s, -30s, 0s}) tick_and_finish(midnight + 1h + after);
  EXPECT_THAT(told(), ElementsAre("ran"));
  EXPECT_EQ(status().next, midnight + 2h);
}

TEST_F(CronSchedulerTest, AChangeThatRacesATickRepeatsNothing) {
  tick_and_finish(midnight + 1h);
  scheduler_->set({hourly_}, midnight + 1h - 1s);
  tick_and_finish(midnight + 1h + 1s);
  EXPECT_THAT(told(), ElementsAre("ran"));
}

TEST_F(CronSchedulerTest, ARestartRepeatsNothing) {
  tick_and_finish(midnight + 1h);
  restart(midnight + 1h);
  tick_and_finish(midnight + 1h);
  EXPECT_THAT(told(), ElementsAre("ran"));
  EXPECT_EQ(status().last.value().started, midnight + 1h);
}

TEST_F(CronSchedulerTest, TimesThatPassedInDowntimeMakeOneRun) {
  restart(midnight + 5h + 30min);
  tick_and_finish(midnight + 5h + 30min);
  tick_and_finish(midnight + 5h + 31min);
  EXPECT_THAT(told(), ElementsAre("ran"));
  EXPECT_EQ(status().next, midnight + 6h);
}

TEST_F(CronSchedulerTest, TimesDuringARunAreSkippedAndToldOnce) {
  is_stuck_ = true;
  for (const auto hour : {1h, 2h, 3h}) scheduler_->tick(midnight + hour);
  EXPECT_THROW(scheduler_->run_now("check", midnight + 3h), Error);
  is_stuck_ = false;
  tick_and_finish(midnight + 3h + 1s);
  tick_and_finish(midnight + 3h + 2s);
  EXPECT_THAT(told(), ElementsAre("ran", "schedule.still_running"));
  EXPECT_EQ(status().next, midnight + 4h);
}

TEST_F(CronSchedulerTest, ARunThatARestartCutShortIsToldAndNotRepeated) {
  is_stuck_ = true;
  scheduler_->tick(midnight + 1h);
  restart(midnight + 1h + 1min);
  restart(midnight + 1h + 2min);
  is_stuck_ = false;
  tick_and_finish(midnight + 1h + 2min);
  EXPECT_THAT(told(), ElementsAre("schedule.interrupted"));
}

TEST_F(CronSchedulerTest, NothingIsMadeUpForAPauseOrForOtherTimes) {
  hourly_.is_paused = true;
  scheduler_->set({hourly_}, midnight);
  tick_and_finish(midnight + 1h);
  hourly_.is_paused = false;
  scheduler_->set({hourly_}, midnight + 90min);
  tick_and_finish(midnight + 90min);
  hourly_.cron = "5 * * * *";
  restart(midnight + 150min);
  tick_and_finish(midnight + 150min);
  EXPECT_THAT(told(), IsEmpty());
}

TEST_F(CronSchedulerTest, ARunOutlivesItsSchedule) {
  is_stuck_ = true;
  scheduler_->tick(midnight + 1h);
  scheduler_->set({}, midnight + 1h);
  is_stuck_ = false;
  while (told().empty()) sleep_for(1ms, {});
  EXPECT_THAT(scheduler_->statuses(), IsEmpty());
  EXPECT_THAT(store_.list("schedules"), IsEmpty());
}

}  // namespace
}  // namespace rowtide::supervisor
