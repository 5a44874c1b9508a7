#include "hub/pipelines/cron_scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "config/cron.h"
#include "hub/errors.h"

namespace rowtide::supervisor {
namespace {

using NotificationKind = hub::Notification::Kind;

constexpr std::string_view schedule_collection = "schedules";

Json time_or_null(std::optional<hub::Time> time) {
  return time ? Json(hub::to_text(*time)) : Json();
}

std::optional<hub::Time> time_if_any(const Json& stored) {
  return stored.is_null() ? std::nullopt : std::optional(hub::time_of(stored));
}

ScheduledRun run_in(const Json& stored) {
  const auto& names = ScheduledRun::state_names;
  const auto* name = std::ranges::find(names, stored.at("state").get<std::string>());
  return {.state = static_cast<ScheduledRun::State>(name - names.begin()),
          .report = stored.at("report").is_null() ? Problem() : stored.at("report").get<Problem>(),
          .entities = stored.value("entities", std::vector<std::string>()),
          .job = stored.value("job", Json()).is_null() ? "" : stored.at("job").get<std::string>(),
          .started = hub::time_of(stored.at("started")),
          .finished = time_if_any(stored.at("finished"))};
}

std::optional<hub::Time> next_time(const ScheduleConfig& schedule, hub::Time now) {
  if (schedule.is_paused) return std::nullopt;
  return Cron(schedule.cron, schedule.time_zone).next_after(now);
}

Problem still_running(const std::string& name, hub::Time since) {
  return {.code = "schedule.still_running",
          .summary = fmt::format("A run of the schedule {} was skipped.", name),
          .cause = fmt::format("The one that began at {} is still going.", hub::to_text(since)),
          .fix = "If that happens often, make the schedule less frequent."};
}

}  // namespace

void to_json(Json& out, const ScheduledRun& run) {
  out = {{"state", ScheduledRun::state_names.at(static_cast<std::size_t>(run.state))},
         {"started", hub::to_text(run.started)},
         {"finished", time_or_null(run.finished)},
         {"report", run.report.code.empty() ? Json() : Json(run.report)},
         {"entities", run.entities},
         {"job", run.job.empty() ? Json() : Json(run.job)}};
}

CronScheduler::CronScheduler(std::string pipeline, hub::Hub& hub, Perform perform)
    : pipeline_(std::move(pipeline)), hub_(hub), perform_(std::move(perform)) {}

void CronScheduler::load() {
  const Json all = Json::parse(hub_.store->get(schedule_collection, pipeline_).value_or("{}"));
  for (const auto& [name, stored] : all.items()) {
    Timer& timer = timers_[name];
    timer.times = stored.at("times");
    timer.next = time_if_any(stored.at("next"));
    if (!stored.at("last").is_null()) timer.last = run_in(stored.at("last"));
    if (!timer.last || !timer.is_running()) continue;
    timer.last->state = ScheduledRun::State::cancelled;
    timer.last->report = {
        .code = "schedule.interrupted",
        .summary = fmt::format("The hub stopped during a run of the schedule {}.", name),
        .fix = "Run it now, or wait for its next time. A copy may have left its tables part full."};
    notify(NotificationKind::warning, timer.last->report);
  }
  is_loaded_ = true;
}

// A store that fails must not keep a job from running.
void CronScheduler::save() {
  Json all = Json::object();
  for (const auto& [name, timer] : timers_) {
    if (!timer.config) continue;
    all[name] = {{"times", timer.times},
                 {"next", time_or_null(timer.next)},
                 {"last", timer.last ? Json(*timer.last) : Json()}};
  }
  try {
    if (all.empty()) {
      hub_.store->remove(schedule_collection, pipeline_);
    } else {
      hub_.store->put(schedule_collection, pipeline_, hub::to_line(all));
    }
  } catch (const Error& error) {
    log::error(pipeline_, error.problem());
  }
}

void CronScheduler::notify(NotificationKind kind, const Problem& report,
                           std::vector<std::string> entities) {
  if (kind == NotificationKind::schedule) {
    log::info(pipeline_, report.summary);
  } else {
    log::warn(pipeline_, report);
  }
  try {
    hub_.notifications.post({kind, pipeline_, std::move(entities), report});
  } catch (const Error& error) {
    log::error(pipeline_, error.problem());
  }
}

void CronScheduler::set(const std::vector<ScheduleConfig>& schedules, hub::Time now) {
  const Lock lock(mutex_);
  if (!is_loaded_) load();
  if (is_halted_ || (schedules.empty() && timers_.empty())) return;
  for (auto& [name, timer] : timers_) timer.config.reset();
  for (const ScheduleConfig& schedule : schedules) {
    Timer& timer = timers_[schedule.name];
    timer.config = schedule;
    const std::string times = schedule.cron + ' ' + schedule.time_zone;
    // An overdue time is kept. Any other is worked out again, as the zone's rules may have changed.
    const bool is_overdue = timer.times == times && timer.next && *timer.next <= now;
    // A tick may have started a run since the caller read the clock.
    const hub::Time from = timer.last ? std::max(now, timer.last->started) : now;
    if (!is_overdue || schedule.is_paused) timer.next = next_time(schedule, from);
    timer.times = times;
  }
  std::erase_if(timers_, [](auto& one) { return !one.second.config && !one.second.is_running(); });
  save();
}

void CronScheduler::tick(hub::Time now) {
  const Lock lock(mutex_);
  for (auto& [name, timer] : timers_) {
    if (is_halted_ || !timer.config || !timer.next || now < *timer.next) continue;
    timer.next = next_time(*timer.config, now);
    if (!timer.last || !timer.is_running()) {
      start(timer, now);
      continue;
    }
    save();
    if (std::exchange(timer.has_skipped, true)) continue;
    notify(NotificationKind::warning, still_running(name, timer.last->started));
  }
}

void CronScheduler::run_now(const std::string& name, hub::Time now) {
  const Lock lock(mutex_);
  const auto found = timers_.find(name);
  if (is_halted_ || found == timers_.end() || !found->second.config) {
    throw hub::not_found("schedule", name);
  }
  if (found->second.is_running()) {
    throw hub::Conflict({.code = "schedule.still_running",
                         .summary = fmt::format("The schedule {} is running.", name),
                         .fix = "Wait for it, or cancel its job."});
  }
  start(found->second, now);
}

void CronScheduler::start(Timer& timer, hub::Time now) {
  timer.thread = std::jthread([this, &timer, schedule = timer.config.value()](Stop stop) {
    perform(timer, schedule, stop);
  });
  timer.last = {.started = now};
  timer.has_skipped = false;
  save();
}

void CronScheduler::perform(Timer& timer, const ScheduleConfig& schedule, Stop stop) {
  using enum ScheduledRun::State;
  ScheduledRun run;
  try {
    run = perform_(schedule, stop);
  } catch (const Cancelled&) {
    return;
  }
  // This is the thread's last lock, so one who sees the run over may join it under the lock.
  const Lock lock(mutex_);
  run.started = timer.last.value().started;
  run.finished = hub::now();
  const auto trouble = run.state == failed ? NotificationKind::error : NotificationKind::warning;
  notify(run.state == ok ? NotificationKind::schedule : trouble, run.report, run.entities);
  timer.last = std::move(run);
  save();
}

std::vector<ScheduleStatus> CronScheduler::statuses() const {
  const Lock lock(mutex_);
  std::vector<ScheduleStatus> all;
  for (const auto& [name, timer] : timers_) {
    if (timer.config) all.push_back({*timer.config, timer.next, timer.last});
  }
  return all;
}

void CronScheduler::halt() {
  std::vector<std::jthread> ending;  // Joined once the lock is free.
  const Lock lock(mutex_);
  is_halted_ = true;
  for (auto& [name, timer] : timers_) ending.push_back(std::move(timer.thread));
}

void CronScheduler::forget() {
  halt();
  clear();
}

void CronScheduler::clear() {
  const Lock lock(mutex_);
  timers_.clear();
  save();
}

}  // namespace rowtide::supervisor
