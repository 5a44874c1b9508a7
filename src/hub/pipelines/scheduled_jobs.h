#pragma once

#include <optional>
#include <set>
#include <string>

#include "hub/pipelines/cron_scheduler.h"
#include "hub/pipelines/draft.h"

namespace rowtide::supervisor {

struct ManagedPipeline;

// As CronScheduler::Perform: starts the schedule's job once no other is in its way, and awaits it.
ScheduledRun perform_schedule(ManagedPipeline& pipeline, const ScheduleConfig& schedule, Stop stop);

// Why the schedule could not run now, as far as can be told with no server.
std::optional<Problem> obstacle_to(const ScheduleConfig& schedule, const Draft& draft);

// Throws if a schedule that is new or changed has an obstacle, or if the change removes a table
// that a schedule names. Paused ones pass. Returns the entities that schedules would newly empty.
std::set<std::string> review_schedules(const Draft* before, const Draft& after);

}  // namespace rowtide::supervisor
