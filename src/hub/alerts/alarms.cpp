#include "hub/alerts/alarms.h"

#include <fmt/core.h>

#include "engine/safety/approval.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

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
  // A pipeline's problem is every entity's, and is told once.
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

}  // namespace rowtide::hub
