#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "hub/alerts/notifications.h"
#include "hub/metrics/pipeline_report.h"

namespace rowtide::hub {

struct AlarmSettings {
  std::chrono::seconds lag{300};
  std::uint64_t journal_percent = 80;
  // A trouble must last this long to be told, and be gone this long to count as over.
  std::chrono::seconds settle{10};
};

void to_json(Json& out, const AlarmSettings& settings);
void from_json(const Json& in, AlarmSettings& settings);
AlarmSettings load_alarm_settings(HubStore& store);
void save_alarm_settings(HubStore& store, const AlarmSettings& settings);

// A trouble that lasts. While these stay the same it is the same one, whatever its words.
struct Alarm {
  std::string entity;  // Empty for the pipeline.
  Notification::Kind kind = Notification::Kind::error;
  std::string code;

  auto operator<=>(const Alarm&) const = default;
};

// As "public.orders -> mirror:orders".
std::string label_of(const EntityStatus& entity);

// The troubles that a report shows.
std::map<Alarm, Problem> alarms_in(const PipelineReport& report, const AlarmSettings& settings);

// What is said when it is over. Warnings end with nothing said.
Problem recovery_from(const Alarm& alarm);

}  // namespace rowtide::hub
