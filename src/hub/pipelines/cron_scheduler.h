#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "config/pipeline.h"
#include "hub/hub.h"

namespace rowtide::supervisor {

// One run of a schedule, and its outcome.
struct ScheduledRun {
  enum class State : std::uint8_t { running, ok, failed, cancelled };
  static constexpr std::array<std::string_view, 4> state_names{"running", "ok", "failed",
                                                               "cancelled"};

  State state = State::running;
  Problem report;                     // As in its notification. Empty while it runs.
  std::vector<std::string> entities;  // Those at fault, as in its notification.
  std::string job;                    // Its job's id, once it has ended. Empty if none began.
  hub::Time started;
  std::optional<hub::Time> finished;
};

void to_json(Json& out, const ScheduledRun& run);

// A schedule, with its next time and its latest run.
struct ScheduleStatus {
  ScheduleConfig config;
  std::optional<hub::Time> next;  // Absent if it is paused.
  std::optional<ScheduledRun> last;
};

// Starts one pipeline's schedules when they are due, each run on a thread of its own, and tells how
// it went in a notification. What has run is kept in the hub's store, so however many times passed
// while the hub was down, they make one run. A time that comes while the schedule's last run is
// still going is skipped. Safe to call from several threads.
class CronScheduler {
 public:
  // Gives the run's state and report. Throws Cancelled once it is stopped.
  using Perform = std::function<ScheduledRun(const ScheduleConfig&, Stop)>;

  CronScheduler(std::string pipeline, hub::Hub& hub, Perform perform);
  ~CronScheduler() { halt(); }

  // A schedule that is new, rescheduled or unpaused counts from `now`. Runs in progress go on.
  void set(const std::vector<ScheduleConfig>& schedules, hub::Time now);
  // To be called about once a second.
  void tick(hub::Time now);
  // Runs it even if it is paused. Throws hub::NotFound, or hub::Conflict if it is running.
  void run_now(const std::string& name, hub::Time now);
  // Sorted by name.
  std::vector<ScheduleStatus> statuses() const;

  // Stops the runs, and starts no more. The next CronScheduler reports that they were cut short.
  void halt();
  // Removes what is stored. No run may be going on.
  void clear();
  // Halts, and removes what is stored.
  void forget();

 private:
  struct Timer {
    std::optional<ScheduleConfig> config;  // Absent before set(), and once it has been removed.
    std::string times;                     // The cron expression and zone that `next` comes from.
    std::optional<hub::Time> next;
    std::optional<ScheduledRun> last;
    bool has_skipped = false;  // During this run.
    std::jthread thread;

    bool is_running() const { return last && last->state == ScheduledRun::State::running; }
  };

  void load() REQUIRES(mutex_);
  void save() REQUIRES(mutex_);
  void start(Timer& timer, hub::Time now) REQUIRES(mutex_);
  void perform(Timer& timer, const ScheduleConfig& schedule, Stop stop);
  void notify(hub::Notification::Kind kind, const Problem& report,
              std::vector<std::string> entities = {});

  const std::string pipeline_;
  hub::Hub& hub_;
  const Perform perform_;

  mutable Mutex mutex_;
  std::map<std::string, Timer> timers_ GUARDED_BY(mutex_);
  bool is_loaded_ GUARDED_BY(mutex_) = false;
  bool is_halted_ GUARDED_BY(mutex_) = false;
};

}  // namespace rowtide::supervisor
