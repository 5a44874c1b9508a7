#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "config/pipeline.h"
#include "hub/hub.h"

namespace rowtide::supervisor {

struct ScheduledRun {
  enum class State : std::uint8_t { running, ok, failed, cancelled };
  static constexpr std::array<std::string_view, 4> state_names{"running", "ok", "failed",
                                                               "cancelled"};

  State state = State::running;
  Problem report;                     // As in its notification. Empty while it runs.
  std::vector<std::string> entities;  // Those at fault. They are not kept.
  hub::Time started;
  std::optional<hub::Time> finished;
};

void to_json(Json& out, const ScheduledRun& run);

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

  // One that is new, has other times or is no longer paused counts from `now`. Runs go on.
  void set(const std::vector<ScheduleConfig>& schedules, hub::Time now);
  // To be called about once a second.
  void tick(hub::Time now);
  // Whether or not it is paused. Throws a 404, or a 409 if it is running.
  void run_now(const std::string& name, hub::Time now);
  // By name.
  std::vector<ScheduleStatus> statuses() const;

  // Stops the runs, and starts no more. The next CronScheduler tells that they were cut short.
  void halt();
  // The same, and removes what is stored.
  void forget();

 private:
  struct Slot {
    std::optional<ScheduleConfig> config;  // Absent before set(), and once it has been removed.
    std::string times;                     // What `next` was worked out from.
    std::optional<hub::Time> next;
    std::optional<ScheduledRun> last;
    bool has_skipped = false;  // During this run.
    std::jthread thread;

    bool is_running() const { return last && last->state == ScheduledRun::State::running; }
  };

  void load();
  void save();
  void start(Slot& slot, hub::Time now);
  void perform(Slot& slot, const ScheduleConfig& schedule, Stop stop);
  void tell(hub::Notification::Kind kind, const Problem& report,
            std::vector<std::string> entities = {});

  const std::string pipeline_;
  hub::Hub& hub_;
  const Perform perform_;

  mutable std::mutex mutex_;
  std::map<std::string, Slot> slots_;
  bool is_loaded_ = false;
  bool is_halted_ = false;
};

}  // namespace rowtide::supervisor
