#include "hub/alerts/alarms.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "engine/safety/approval.h"
#include "hub/storage/records.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view unknown_lag_code = "alarm.lag_unknown";

bool is_held_by_user(const EntityStatus& entity) {
  return entity.state == EntityStatus::State::hold &&
         (entity.reason == Hold::added || entity.reason == Hold::paused ||
          entity.reason == Hold::copied);
}

// Such an alarm is a question, and another question is news even under the same code.
bool needs_a_person(const Alarm& alarm) {
  return alarm.kind == Notification::Kind::schema_change ||
         is_approval_problem(Problem{.code = alarm.code});
}

std::string words_of(const Problem& problem) {
  return problem.summary + '\n' + problem.cause + '\n' + problem.fix;
}

// The message that announces the end of an alarm, which began with the problem `told`.
Problem recovery_from(const Alarm& alarm, const Problem& told, const std::string& pipeline) {
  const std::string table = alarm.entity.substr(0, alarm.entity.rfind(" -> "));
  const std::string subject = table.empty() ? "The pipeline " + pipeline : table;
  std::string summary = subject + " is replicating again.";
  if (is_approval_problem(Problem{.code = alarm.code})) {
    summary = subject + " no longer waits for approval.";
  } else if (alarm.kind == Notification::Kind::lag) {
    summary = fmt::format("Changes of {} reach the target in good time again.", table);
  } else if (alarm.kind == Notification::Kind::journal) {
    summary = fmt::format("The journal of {} has room again.", pipeline);
  }
  return {.code = alarm.code,
          .summary = std::move(summary),
          .cause = told.summary.empty() ? "" : "This is over: " + told.summary};
}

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
    // The job of a copy has told of its failure.
    if (entity.problem && entity.problem->code != "copy.failed") {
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
  }

  void add_lag(const EntityStatus& entity) {
    if (entity.attention == Attention::lag_unknown) {
      add(label_of(entity), Kind::lag,
          {.code = std::string(unknown_lag_code),
           .summary = fmt::format("For {} s, nothing has shown that the target keeps up.",
                                  settings_.lag.count()),
           .fix = "Check that the source answers, and that its log is being read."});
    }
    if (is_held_by_user(entity) || !entity.lag || *entity.lag < settings_.lag) return;
    add(label_of(entity), Kind::lag,
        {.code = "alarm.lag",
         .summary =
             fmt::format("The target is over {} s behind the source.", settings_.lag.count()),
         .fix = entity.problem
                    ? "Mend the problem that its status shows."
                    : "Look for locks and load on the target, and for very large transactions."});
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
    // Each table's schema change is its own, and has to be read to be accepted.
    const std::string subject = kind == Notification::Kind::schema_change ? words_of(problem) : "";
    Notification& item =
        items_.try_emplace({kind, problem.code, entity.empty(), subject}, first).first->second;
    if (!entity.empty()) item.entities.push_back(entity);
  }

  void post(Notifications& notifications) const {
    for (auto [key, item] : items_) {
      if (item.kind == Notification::Kind::recovery && item.entities.size() > 1) {
        item.problem.summary +=
            fmt::format(" The same holds for {} more.", item.entities.size() - 1);
      }
      notifications.post(std::move(item));
    }
  }

 private:
  std::string pipeline_;
  std::map<std::tuple<Notification::Kind, std::string, bool, std::string>, Notification> items_;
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
  for (const EntityStatus& entity : report.entities) list.add_lag(entity);
  return std::move(list.alarms);
}

void forget_alarms(HubStore& store, const std::string& pipeline) {
  store.remove(announced_alarms, pipeline);
}

Watcher::Watcher(HubStore& store, Notifications& notifications)
    : store_(store), notifications_(notifications) {
  for (const auto& [pipeline, text] : store_.list(announced_alarms)) {
    for (const Json& alarm : Json::parse(text)) {
      pipelines_[pipeline].announced[{alarm.at("entity"), alarm.at("kind"), alarm.at("code")}] =
          alarm.value("told", Problem());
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
  forget_namesakes();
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

// A pipeline may be deleted and made again between two reports.
void Watcher::forget_namesakes() {
  std::map<std::string, std::uint64_t> latest = notifications_.last_set_aside();
  for (const auto& [pipeline, id] : latest) {
    if (set_aside_[pipeline] != id) pipelines_.erase(pipeline);
  }
  set_aside_ = std::move(latest);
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
    // An unknown lag is taken to have been growing all the while.
    const bool grows = alarm.code == unknown_lag_code && !before.announced.contains(alarm);
    const bool is_settled = now - since >= (grows ? settings.lag : settings.settle);
    if (!is_settled) after.changed_at[alarm] = since;
    return is_settled;
  };

  NotificationBatch batch(report.name);
  const std::map<Alarm, Problem> present = alarms_in(report, settings);
  for (const auto& [alarm, problem] : present) {
    const auto told = before.announced.find(alarm);
    if (told != before.announced.end()) {
      const bool is_another = needs_a_person(alarm) && !told->second.summary.empty() &&
                              words_of(told->second) != words_of(problem);
      if (!is_another) continue;
    } else if (alarm.kind != Notification::Kind::schema_change && !has_settled(alarm)) {
      continue;  // A schema change's hold does not pass by itself, so it need not settle.
    }
    after.announced[alarm] = problem;
    batch.add(alarm.kind, alarm.entity, problem);
  }

  const std::map<std::string, bool> is_running = running_entities(report);
  std::set<std::pair<std::string, Notification::Kind>> recovered;
  std::set<std::string> of_unknown_lag;
  for (const EntityStatus& entity : report.entities) {
    if (!entity.lag) of_unknown_lag.insert(label_of(entity));
  }
  for (const auto& [alarm, told] : before.announced) {
    if (alarm.kind == Notification::Kind::lag && of_unknown_lag.contains(alarm.entity)) continue;
    const auto owner = is_running.find(alarm.entity);
    if (owner == is_running.end()) {
      // A pipeline that cannot start may list no entities.
      if (is_running.at("") && !report.entities.empty()) after.announced.erase(alarm);
    } else if (!present.contains(alarm) && owner->second && has_settled(alarm)) {
      after.announced.erase(alarm);
      if (alarm.kind == Notification::Kind::warning) continue;
      if (!recovered.emplace(alarm.entity, alarm.kind).second) continue;
      batch.add(Notification::Kind::recovery, alarm.entity,
                recovery_from(alarm, told, report.name));
    }
  }

  // In this order, a crash can repeat a notification but not lose one.
  batch.post(notifications_);
  if (after.announced != before.announced) save(report.name, after.announced);
  before = std::move(after);
}

void Watcher::save(const std::string& pipeline, const std::map<Alarm, Problem>& announced) {
  Json alarms = Json::array();
  for (const auto& [alarm, told] : announced) {
    alarms.push_back({{"entity", alarm.entity},
                      {"kind", to_string(alarm.kind)},
                      {"code", alarm.code},
                      {"told", told}});
  }
  store_.put(announced_alarms, pipeline, to_line(alarms));
}

}  // namespace rowtide::hub
