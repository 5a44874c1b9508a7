#include "hub/alerts/watcher.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/safety/approval.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view told_alarms = "alarms";

// What one look at a pipeline has to tell. Entities with the same trouble share a notification.
class News {
 public:
  explicit News(std::string pipeline) : pipeline_(std::move(pipeline)) {}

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

// Whether each entity, and the pipeline as "", is at work. One that is paused, is failing or has
// yet to start shows nothing about its other troubles, so they cannot be called over.
std::map<std::string, bool> who_works(const PipelineReport& report) {
  using State = EntityStatus::State;
  std::map<std::string, bool> works{{"", !report.problem && report.entities.empty()}};
  for (const EntityStatus& entity : report.entities) {
    const bool is_failing = entity.problem && !is_approval_problem(entity.problem);
    works[label_of(entity)] = !report.problem && !is_failing && entity.state != State::hold;
    works[""] |= !report.problem && entity.state != State::hold;
  }
  return works;
}

}  // namespace

Watcher::Watcher(HubStore& store, Notifications& notifications)
    : store_(store), notifications_(notifications) {
  for (const auto& [pipeline, text] : store_.list(told_alarms)) {
    for (const Json& alarm : Json::parse(text)) {
      pipelines_[pipeline].told.insert({alarm.at("entity"), alarm.at("kind"), alarm.at("code")});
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
    tell_schema_changes(report);
    tell_alarms(report, settings, now);
  }
  std::erase_if(pipelines_, [&](const auto& known) {
    if (std::ranges::count(reports, known.first, &PipelineReport::name) > 0) return false;
    store_.remove(told_alarms, known.first);
    return true;
  });
}

void Watcher::tell_schema_changes(const PipelineReport& report) {
  for (const EntityStatus& entity : report.entities) {
    if (entity.schema_changes == 0) continue;
    std::uint64_t& told = pipelines_[report.name].schema_changes[label_of(entity)];
    if (std::exchange(told, entity.schema_changes) == entity.schema_changes) continue;
    notifications_.post({.kind = Notification::Kind::schema_change,
                         .pipeline = report.name,
                         .entities = {label_of(entity)},
                         .problem = {.code = "schema.followed",
                                     .summary = "The source table has changed.",
                                     .cause = entity.schema_change}});
  }
}

void Watcher::tell_alarms(const PipelineReport& report, const AlarmSettings& settings,
                          Instant now) {
  Memory& before = pipelines_[report.name];
  Memory after{.told = before.told, .schema_changes = before.schema_changes};
  const auto has_settled = [&](const Alarm& alarm) {
    const Instant since = before.changed_at.try_emplace(alarm, now).first->second;
    if (now - since < settings.settle) after.changed_at[alarm] = since;
    return now - since >= settings.settle;
  };

  News news(report.name);
  const std::map<Alarm, Problem> present = alarms_in(report, settings);
  for (const auto& [alarm, problem] : present) {
    if (before.told.contains(alarm) || !has_settled(alarm)) continue;
    after.told.insert(alarm);
    news.add(alarm.kind, alarm.entity, problem);
  }

  const std::map<std::string, bool> works = who_works(report);
  std::set<std::pair<std::string, Notification::Kind>> recovered;
  for (const Alarm& alarm : before.told) {
    const auto owner = works.find(alarm.entity);
    if (owner == works.end()) {
      // A pipeline that cannot start may list no entities.
      if (works.at("") && !report.entities.empty()) after.told.erase(alarm);
    } else if (!present.contains(alarm) && owner->second && has_settled(alarm)) {
      after.told.erase(alarm);
      if (alarm.kind == Notification::Kind::warning) continue;
      if (!recovered.emplace(alarm.entity, alarm.kind).second) continue;
      news.add(Notification::Kind::recovery, alarm.entity, recovery_from(alarm));
    }
  }

  // In this order, a crash can repeat a notification but not lose one.
  news.post(notifications_);
  if (after.told != before.told) save(report.name, after.told);
  before = std::move(after);
}

void Watcher::save(const std::string& pipeline, const std::set<Alarm>& told) {
  Json alarms = Json::array();
  for (const auto& [entity, kind, code] : told) {
    alarms.push_back({{"entity", entity}, {"kind", to_string(kind)}, {"code", code}});
  }
  store_.put(told_alarms, pipeline, to_line(alarms));
}

}  // namespace rowtide::hub
