#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "hub/alerts/notifications.h"
#include "hub/metrics/pipeline_report.h"

namespace rowtide::hub {

// The thresholds at which a hub raises alarms.
struct AlarmSettings {
  std::chrono::seconds lag{300};
  std::uint64_t journal_percent = 80;
  // A fault must last this long to raise an alarm, and be gone this long to count as over.
  std::chrono::seconds settle{10};
};

void to_json(Json& out, const AlarmSettings& settings);
void from_json(const Json& in, AlarmSettings& settings);
AlarmSettings load_alarm_settings(HubStore& store);
void save_alarm_settings(HubStore& store, const AlarmSettings& settings);

// A lasting fault of a pipeline or an entity. These three fields identify it, so a change in the
// problem's wording raises no new alarm.
struct Alarm {
  std::string entity;  // Empty for the pipeline.
  Notification::Kind kind = Notification::Kind::error;
  std::string code;

  auto operator<=>(const Alarm&) const = default;
};

// As "public.orders -> mirror:orders".
std::string label_of(const EntityStatus& entity);

// The alarms that a report gives rise to, each with its problem.
std::map<Alarm, Problem> alarms_in(const PipelineReport& report, const AlarmSettings& settings);

// Removes the stored alarms of a deleted pipeline. A Watcher drops its own once the pipeline's
// notifications have been set aside.
void forget_alarms(HubStore& store, const std::string& pipeline);

// Turns pipelines' reports into notifications: one when an alarm begins, however many entities
// share it, and one when it ends. A hold that needs a person is told again when it comes to be
// about something else. The announced alarms are stored, so a restart repeats none. One thread at a
// time.
class Watcher {
 public:
  using Instant = std::chrono::steady_clock::time_point;

  Watcher(HubStore& store, Notifications& notifications);

  // Treats the schema changes in `reports` as already announced. For a hub that takes over the
  // watching from another.
  void skip(std::span<const PipelineReport> reports);
  // `reports` must cover all pipelines. The alarms of any other pipeline are forgotten.
  void observe(std::span<const PipelineReport> reports, Instant now);

 private:
  struct AlarmState {
    // Each with the problem that was told, which is empty if an earlier release stored the alarm.
    std::map<Alarm, Problem> announced;
    // When each alarm began or ended, for those that have yet to outlast AlarmSettings::settle.
    std::map<Alarm, Instant> changed_at;
    std::map<std::string, std::uint64_t> schema_changes;
  };

  void forget_namesakes();
  void announce_schema_changes(const PipelineReport& report);
  void announce_alarms(const PipelineReport& report, const AlarmSettings& settings, Instant now);
  void save(const std::string& pipeline, const std::map<Alarm, Problem>& announced);

  HubStore& store_;
  Notifications& notifications_;
  std::map<std::string, AlarmState> pipelines_;
  std::map<std::string, std::uint64_t> set_aside_ = notifications_.last_set_aside();
};

}  // namespace rowtide::hub
