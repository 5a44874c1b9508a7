#include "hub/alerts/alarms.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/safety/approval.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

// Collects the alarms of one report.
class AlarmList {
 public:
  using Kind = Notification::Kind;

  explicit AlarmList(const AlarmSettings& settings) : settings_(settings) {}

  void add_pipeline(const PipelineReport& report) {
    if (report.problem) add("", Kind::error, *report.problem);
    for (const Problem& warning : report.warnings) add("", Kind::warning, warning);
    if (report.journal_limit == 0) return;
    const std::uint64_t percent = report.journal_bytes * 100 / report.journal_limit;
    if (percent < settings_.journal_percent) return;
    add("", Kind::journal,
        {.code = "alarm.journal",
         .summary = fmt::format("The journal is {}% full.", percent),
         .cause = "It keeps the changes that paused, failed or slow entities have yet to apply.",
         .fix = "Start or mend the entity that is furthest behind, or raise `journal.max_size`."});
  }

  void add_entity(const EntityStatus& entity) {
    const std::string label = label_of(entity);
    if (entity.problem) {
      // A channel that takes only errors must hear that a person is needed.
      const bool is_error =
          entity.state == EntityStatus::State::error || is_approval_problem(entity.problem);
      add(label, is_error ? Kind::error : Kind::schema_change, *entity.problem);
    }
    for (const Problem& warning : entity.warnings) add(label, Kind::warning, warning);
    if (entity.quarantined > 0) {
      add(label, Kind::warning,
          {.code = "alarm.quarantine",
           .summary = "The target has refused rows, which are in quarantine.",
           .fix = "Read their reasons, mend the cause, and retry them."});
    }
    if (entity.state == EntityStatus::State::copying && !entity.resync_reason.empty()) {
      add(label, Kind::warning,
          {.code = "entity.resync",
           .summary = "The table is being copied again.",
           .cause = entity.resync_reason});
    }
    if (entity.state == EntityStatus::State::active && entity.lag >= settings_.lag) {
      add(label, Kind::lag,
          {.code = "alarm.lag",
           .summary =
               fmt::format("Changes take over {} s to reach the target.", settings_.lag.count()),
           .fix = "Look for locks and load on the target, and for very large transactions."});
    }
  }

  std::map<Alarm, Problem> alarms;

 private:
  void add(const std::string& entity, Kind kind, const Problem& problem) {
    alarms.try_emplace({entity, kind, problem.code}, problem);
  }

  const AlarmSettings& settings_;
};

constexpr std::string_view announced_alarms = "alarms";

// The notifications that one report gives rise to. Entities with the same problem share one.
class NotificationBatch {
 public:
  explicit NotificationBatch(std::string pipeline) : pipeline_(std::move(pipeline)) {}

  void add(Notification::Kind kind, const std::string& entity, const Problem& problem) {
    const Notification first{.kind = kind, .pipeline = pipeline_, .problem = problem};
    Notification& item =
        items_.try_emplace({kind, problem.code, entity.empty()}, first).first->second;
    if (!entity.empty()) item.entities.push_back(entity);
  }

  void post(Notifications& notifications) const {
    for (const auto& [key, item] : items_) notifications.post(item);
  }

 private:
  std::string pipeline_;
  std::map<std::tuple<Notification::Kind, std::string, bool>, Notification> items_;
};

// Whether each entity, and the pipeline under the key "", is running. One that is paused, failing
// or not yet started reveals nothing about its other alarms, so those cannot be declared over.
std::map<std::string, bool> running_entities(const PipelineReport& report) {
  using State = EntityStatus::State;
  std::map<std::string, bool> is_running{{"", !report.problem && report.entities.empty()}};
  for (const EntityStatus& entity : report.entities) {
    const bool is_failing = entity.problem && !is_approval_problem(entity.problem);
    is_running[label_of(entity)] = !report.problem && !is_failing && entity.state != State::hold;
    is_running[""] |= !report.problem && entity.state != State::hold;
  }
  return is_running;
}

}  // namespace

void to_json(Json& out, const AlarmSettings& settings) {
  out = {{"lag_seconds", settings.lag.count()},
         {"journal_percent", settings.journal_percent},
         {"settle_seconds", settings.settle.count()}};
}

void from_json(const Json& in, AlarmSettings& settings) {
  settings.lag = std::chrono::seconds(in.value("lag_seconds", settings.lag.count()));
  settings.journal_percent = in.value("journal_percent", settings.journal_percent);
  settings.settle = std::chrono::seconds(in.value("settle_seconds", settings.settle.count()));
}

AlarmSettings load_alarm_settings(HubStore& store) {
  return Records<AlarmSettings>(store, "settings").find("alarms").value_or(AlarmSettings());
}

void save_alarm_settings(HubStore& store, const AlarmSettings& settings) {
  Records<AlarmSettings>(store, "settings").put("alarms", settings);
}

std::string label_of(const EntityStatus& entity) {
  return fmt::format("{} -> {}:{}", to_string(entity.table), entity.target, to_string(entity.to));
}

std::map<Alarm, Problem> alarms_in(const PipelineReport& report, const AlarmSettings& settings) {
  AlarmList list(settings);
  list.add_pipeline(report);
  // Every entity repeats its pipeline's problem, which should raise only one alarm.
  if (!report.problem) {
    for (const EntityStatus& entity : report.entities) list.add_entity(entity);
  }
  return std::move(list.alarms);
}

Problem recovery_from(const Alarm& alarm) {
  if (is_approval_problem(Problem{.code = alarm.code})) {
    return {.code = alarm.code, .summary = "It no longer waits for approval."};
  }
  switch (alarm.kind) {
    case Notification::Kind::lag:
      return {.code = alarm.code, .summary = "Changes reach the target in good time again."};
    case Notification::Kind::journal:
      return {.code = alarm.code, .summary = "The journal has room again."};
    default:
      return {.code = alarm.code, .summary = "It runs again."};
  }
}

Watcher::Watcher(HubStore& store, Notifications& notifications)
    : store_(store), notifications_(notifications) {
  for (const auto& [pipeline, text] : store_.list(announced_alarms)) {
    for (const Json& alarm : Json::parse(text)) {
      pipelines_[pipeline].announced.insert(
          {alarm.at("entity"), alarm.at("kind"), alarm.at("code")});
    }
  }
}

void Watcher::skip(std::span<const PipelineReport> reports) {
  for (const PipelineReport& report : reports) {
    for (const EntityStatus& entity : report.entities) {
      pipelines_[report.name].schema_changes[label_of(entity)] = entity.schema_changes;
    }
  }
}

void Watcher::observe(std::span<const PipelineReport> reports, Instant now) {
  const AlarmSettings settings = load_alarm_settings(store_);
  for (const PipelineReport& report : reports) {
    announce_schema_changes(report);
    announce_alarms(report, settings, now);
  }
  std::erase_if(pipelines_, [&](const auto& known) {
    if (std::ranges::count(reports, known.first, &PipelineReport::name) > 0) return false;
    store_.remove(announced_alarms, known.first);
    return true;
  });
}

void Watcher::announce_schema_changes(const PipelineReport& report) {
  for (const EntityStatus& entity : report.entities) {
    if (entity.schema_changes == 0) continue;
    std::uint64_t& announced = pipelines_[report.name].schema_changes[label_of(entity)];
    if (std::exchange(announced, entity.schema_changes) == entity.schema_changes) continue;
    notifications_.post({.kind = Notification::Kind::schema_change,
                         .pipeline = report.name,
                         .entities = {label_of(entity)},
                         .problem = {.code = "schema.followed",
                                     .summary = "The source table has changed.",
                                     .cause = entity.schema_change}});
  }
}

void Watcher::announce_alarms(const PipelineReport& report, const AlarmSettings& settings,
                              Instant now) {
  AlarmState& before = pipelines_[report.name];
  AlarmState after{.announced = before.announced, .schema_changes = before.schema_changes};
  const auto has_settled = [&](const Alarm& alarm) {
    const Instant since = before.changed_at.try_emplace(alarm, now).first->second;
    if (now - since < settings.settle) after.changed_at[alarm] = since;
    return now - since >= settings.settle;
  };

  NotificationBatch batch(report.name);
  const std::map<Alarm, Problem> present = alarms_in(report, settings);
  for (const auto& [alarm, problem] : present) {
    if (before.announced.contains(alarm) || !has_settled(alarm)) continue;
    after.announced.insert(alarm);
    batch.add(alarm.kind, alarm.entity, problem);
  }

  const std::map<std::string, bool> is_running = running_entities(report);
  std::set<std::pair<std::string, Notification::Kind>> recovered;
  for (const Alarm& alarm : before.announced) {
    const auto owner = is_running.find(alarm.entity);
    if (owner == is_running.end()) {
      // A pipeline that cannot start may list no entities.
      if (is_running.at("") && !report.entities.empty()) after.announced.erase(alarm);
    } else if (!present.contains(alarm) && owner->second && has_settled(alarm)) {
      after.announced.erase(alarm);
      if (alarm.kind == Notification::Kind::warning) continue;
      if (!recovered.emplace(alarm.entity, alarm.kind).second) continue;
      batch.add(Notification::Kind::recovery, alarm.entity, recovery_from(alarm));
    }
  }

  // In this order, a crash can repeat a notification but not lose one.
  batch.post(notifications_);
  if (after.announced != before.announced) save(report.name, after.announced);
  before = std::move(after);
}

void Watcher::save(const std::string& pipeline, const std::set<Alarm>& announced) {
  Json alarms = Json::array();
  for (const auto& [entity, kind, code] : announced) {
    alarms.push_back({{"entity", entity}, {"kind", to_string(kind)}, {"code", code}});
  }
  store_.put(announced_alarms, pipeline, to_line(alarms));
}

}  // namespace rowtide::hub
