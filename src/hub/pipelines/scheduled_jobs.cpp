#include "hub/pipelines/scheduled_jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "config/report.h"
#include "hub/errors.h"
#include "hub/pipelines/managed_pipeline.h"

namespace rowtide::supervisor {
namespace {

using RunState = ScheduledRun::State;

Selectors selectors_in(const ScheduleConfig& schedule) {
  Selectors selectors;
  for (const TableName& table : schedule.tables) selectors.push_back({table, schedule.target});
  if (selectors.empty() && !schedule.target.empty()) selectors.push_back({{}, schedule.target});
  return selectors;
}

Job start_when_free(ManagedPipeline& pipeline, const ScheduleConfig& schedule, Stop stop) {
  const Selectors selectors = selectors_in(schedule);
  const auto count_running = [&] {
    return std::ranges::count(pipeline.host.jobs().all(), Job::State::running, &Job::state);
  };
  for (;;) {
    try {
      if (schedule.run == ScheduleConfig::Run::verify) {
        return pipeline.host.start_job("verify", selectors, stop);
      }
      // Any emptying was confirmed when the schedule was saved.
      return pipeline.editor.start_copy(
          selectors, [](Draft&) {}, schedule.existing, Emptying::confirmed, stop);
    } catch (const Busy&) {
      // A copy's checks talk to the servers, so it is not tried again until a job has ended.
      const auto running = count_running();
      do {
        sleep_for(std::chrono::milliseconds(250), stop);
      } while (running > 0 && count_running() >= running);
    }
  }
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string title_of(const ScheduleConfig& schedule) {
  return fmt::format("The scheduled {} {}",
                     schedule.run == ScheduleConfig::Run::verify ? "verify" : "copy",
                     schedule.name);
}

ScheduledRun failed_run(const ScheduleConfig& schedule, const Problem& problem) {
  return {RunState::failed,
          {.code = "schedule.failed",
           .summary = fmt::format("{} failed. {}", title_of(schedule), problem.summary),
           .cause = problem.cause,
           .fix = problem.fix}};
}

// Notifications leave the hub, so they have counts and never a row's key.
ScheduledRun finished_run(const ScheduleConfig& schedule, const Json& entities) {
  const auto total = [&](const char* key) {
    std::uint64_t sum = 0;
    for (const Json& entity : entities) sum += entity.value(key, std::uint64_t{0});
    return sum;
  };
  std::optional<Problem> problem;
  std::vector<std::string> at_fault;
  for (const Json& entity : entities) {
    const auto has = [&](const char* key) { return entity.value(key, std::uint64_t{0}) > 0; };
    const bool has_failed = !entity.at("problem").is_null();
    if (has_failed && !problem) problem = entity.at("problem").get<Problem>();
    if (has_failed || has("missing") || has("extra") || has("different") || has("quarantined")) {
      at_fault.push_back(entity.value("table", "") + " -> " + entity.value("target", ""));
    }
  }
  const std::string title = title_of(schedule);
  const std::string extent =
      fmt::format("{} of {}", counted(total("rows") + total("rows_copied"), "row"),
                  counted(entities.size(), "table"));
  ScheduledRun run{RunState::failed};
  if (problem) {
    run = failed_run(schedule, *problem);
  } else if (total("quarantined") > 0) {
    run.report = {
        "schedule.quarantined",
        fmt::format("{} left {} in quarantine.", title, counted(total("quarantined"), "row")),
        fmt::format("It read {}.", extent), "Look at the quarantine for the reasons."};
  } else if (!at_fault.empty()) {
    run.report = {
        "schedule.differences",
        fmt::format("{} found differences in {}.", title, counted(at_fault.size(), "table")),
        fmt::format("Rows missing: {}, extra: {}, different: {}.", total("missing"), total("extra"),
                    total("different")),
        "Its job lists some of those rows. A repair rewrites them."};
  } else if (schedule.run == ScheduleConfig::Run::verify) {
    run = {RunState::ok, {"schedule.verified", fmt::format("{} found {} equal.", title, extent)}};
  } else {
    run = {RunState::ok, {"schedule.copied", fmt::format("{} wrote {}.", title, extent)}};
  }
  run.entities = std::move(at_fault);
  return run;
}

std::vector<Entity> emptied_by(const ScheduleConfig& schedule, const Draft& draft) {
  if (schedule.existing != Existing::empty) return {};
  try {
    return draft.entities_in(draft.choose(selectors_in(schedule)).entities);
  } catch (const hub::NotFound&) {
    return {};  // It names a table that has gone, so it cannot run.
  }
}

void check_schedule(const ScheduleConfig& schedule, const Draft& draft) {
  for (const TableName& table : schedule.tables) {
    const Selector selector{table, schedule.target};
    try {
      draft.choose({selector});
    } catch (const hub::NotFound&) {
      refuse_config("config.unknown_table",
                    fmt::format("The schedule {} names {}, which the pipeline does not have.",
                                schedule.name, label(selector)),
                    "Name a source table that the pipeline's status lists.");
    }
  }
  for (const Entity& entity : emptied_by(schedule, draft)) {
    if (entity.may_empty) continue;
    refuse_config("config.emptying_forbidden",
                  fmt::format("Target {} has `allow_emptying: false`.", entity.config.target),
                  fmt::format("Let the schedule {} merge, or allow emptying.", schedule.name));
  }
}

std::set<std::string> emptied_by_schedules(const Draft& draft) {
  std::set<std::string> ids;
  for (const ScheduleConfig& schedule : draft.config().schedules) {
    for (const Entity& entity : emptied_by(schedule, draft)) ids.insert(entity.id);
  }
  return ids;
}

}  // namespace

ScheduledRun perform_schedule(ManagedPipeline& pipeline, const ScheduleConfig& schedule,
                              Stop stop) {
  try {
    const Job job = pipeline.host.jobs().await(start_when_free(pipeline, schedule, stop).id, stop);
    if (job.result) return finished_run(schedule, job.result->at("entities"));
    if (!job.problems.empty()) return failed_run(schedule, job.problems.front());
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& failure) {
    return failed_run(schedule, problem_of(failure));
  }
  return {RunState::cancelled,
          {.code = "schedule.cancelled",
           .summary = fmt::format("{} was cancelled.", title_of(schedule)),
           .cause = "Somebody cancelled its job, or changed its entities.",
           .fix = "Run it now, or wait for its next time."}};
}

std::set<std::string> review_schedules(const Draft* before, const Draft& after) {
  for (const ScheduleConfig& schedule : after.config().schedules) {
    const bool is_known =
        before != nullptr && std::ranges::count(before->config().schedules, schedule) > 0;
    if (!is_known && !schedule.is_paused) check_schedule(schedule, after);
  }
  std::set<std::string> emptied = emptied_by_schedules(after);
  if (before == nullptr) return emptied;
  for (const std::string& id : emptied_by_schedules(*before)) emptied.erase(id);
  return emptied;
}

}  // namespace rowtide::supervisor
