#include "hub/pipelines/cron_scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "api/server/route.h"
#include "base/log.h"
#include "config/cron.h"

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
         {"report", run.report.code.empty() ? Json() : Json(run.report)}};
}

CronScheduler::CronScheduler(std::string pipeline, hub::Hub& hub, Perform perform)
    : pipeline_(std::move(pipeline)), hub_(hub), perform_(std::move(perform)) {}

void CronScheduler::load() {
  const Json all = Json::parse(hub_.store->get(schedule_collection, pipeline_).value_or("{}"));
  for (const auto& [name, stored] : all.items()) {
    Slot& slot = slots_[name];
    slot.times = stored.at("times");
    slot.next = time_if_any(stored.at("next"));
    if (!stored.at("last").is_null()) slot.last = run_in(stored.at("last"));
    if (!slot.last || !slot.is_running()) continue;
    slot.last->state = ScheduledRun::State::cancelled;
    slot.last->report = {
        .code = "schedule.interrupted",
        .summary = fmt::format("The hub stopped during a run of the schedule {}.", name),
        .fix = "Run it now, or wait for its next time. A copy may have left its tables part full."};
    tell(NotificationKind::warning, slot.last->report);
  }
  is_loaded_ = true;
}

// A store that fails must not keep a job from running.
void CronScheduler::save() {
  Json all = Json::object();
  for (const auto& [name, slot] : slots_) {
    if (!slot.config) continue;
    all[name] = {{"times", slot.times},
                 {"next", time_or_null(slot.next)},
                 {"last", slot.last ? Json(*slot.last) : Json()}};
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

void CronScheduler::tell(NotificationKind kind, const Problem& report,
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
  const std::lock_guard lock(mutex_);
  if (!is_loaded_) load();
  if (is_halted_ || (schedules.empty() && slots_.empty())) return;
  for (auto& [name, slot] : slots_) slot.config.reset();
  for (const ScheduleConfig& schedule : schedules) {
    Slot& slot = slots_[schedule.name];
    slot.config = schedule;
    const std::string times = schedule.cron + ' ' + schedule.time_zone;
    // One that is overdue stays so. Any other may have moved, with the zone's rules.
    const bool is_overdue = slot.times == times && slot.next && *slot.next <= now;
    // A tick may have started a run since the caller read the clock.
    const hub::Time from = slot.last ? std::max(now, slot.last->started) : now;
    if (!is_overdue || schedule.is_paused) slot.next = next_time(schedule, from);
    slot.times = times;
  }
  std::erase_if(slots_, [](auto& one) { return !one.second.config && !one.second.is_running(); });
  save();
}

void CronScheduler::tick(hub::Time now) {
  const std::lock_guard lock(mutex_);
  for (auto& [name, slot] : slots_) {
    if (is_halted_ || !slot.config || !slot.next || now < *slot.next) continue;
    slot.next = next_time(*slot.config, now);
    if (!slot.last || !slot.is_running()) {
      start(slot, now);
      continue;
    }
    save();
    if (std::exchange(slot.has_skipped, true)) continue;
    tell(NotificationKind::warning, still_running(name, slot.last->started));
  }
}

void CronScheduler::run_now(const std::string& name, hub::Time now) {
  const std::lock_guard lock(mutex_);
  const auto found = slots_.find(name);
  if (is_halted_ || found == slots_.end() || !found->second.config) {
    throw hub::not_found("schedule", name);
  }
  if (found->second.is_running()) {
    throw http::Refusal(409, {.code = "schedule.still_running",
                              .summary = fmt::format("The schedule {} is running.", name),
                              .fix = "Wait for it, or cancel its job."});
  }
  start(found->second, now);
}

void CronScheduler::start(Slot& slot, hub::Time now) {
  slot.thread = std::jthread(
      [this, &slot, schedule = slot.config.value()](Stop stop) { perform(slot, schedule, stop); });
  slot.last = {.started = now};
  slot.has_skipped = false;
  save();
}

void CronScheduler::perform(Slot& slot, const ScheduleConfig& schedule, Stop stop) {
  using enum ScheduledRun::State;
  ScheduledRun run;
  try {
    run = perform_(schedule, stop);
  } catch (const Cancelled&) {
    return;
  }
  // The thread ends with this lock, so whoever sees that the run is over may join it.
  const std::lock_guard lock(mutex_);
  run.started = slot.last.value().started;
  run.finished = hub::now();
  const auto trouble = run.state == failed ? NotificationKind::error : NotificationKind::warning;
  tell(run.state == ok ? NotificationKind::schedule : trouble, run.report, std::move(run.entities));
  slot.last = std::move(run);
  save();
}

std::vector<ScheduleStatus> CronScheduler::statuses() const {
  const std::lock_guard lock(mutex_);
  std::vector<ScheduleStatus> all;
  for (const auto& [name, slot] : slots_) {
    if (slot.config) all.push_back({*slot.config, slot.next, slot.last});
  }
  return all;
}

void CronScheduler::halt() {
  std::vector<std::jthread> ending;  // Joined once the lock is free.
  const std::lock_guard lock(mutex_);
  is_halted_ = true;
  for (auto& [name, slot] : slots_) ending.push_back(std::move(slot.thread));
}

void CronScheduler::forget() {
  halt();
  const std::lock_guard lock(mutex_);
  slots_.clear();
  save();
}

}  // namespace rowtide::supervisor
