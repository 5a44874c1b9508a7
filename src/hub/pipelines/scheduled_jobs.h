#pragma once

#include <set>
#include <string>

#include "hub/pipelines/cron_scheduler.h"
#include "hub/pipelines/draft.h"

namespace rowtide::supervisor {

struct ManagedPipeline;

// As CronScheduler::Perform: starts the schedule's job once no other is in its way, and awaits it.
ScheduledRun perform_schedule(ManagedPipeline& pipeline, const ScheduleConfig& schedule, Stop stop);

// Throws if a schedule that is new or changed names a table that the pipeline lacks, or would empty
// a target that forbids it. Returns the entities that schedules would newly empty.
std::set<std::string> review_schedules(const Draft* before, const Draft& after);

}  // namespace rowtide::supervisor
