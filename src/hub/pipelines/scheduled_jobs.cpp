#include "hub/pipelines/scheduled_jobs.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <span>

#include "config/report.h"
#include "hub/errors.h"
#include "hub/pipelines/managed_pipeline.h"
#include "hub/pipelines/reports.h"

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

// As "a -> main, b -> main, c -> main and 2 more".
std::string first_few(const std::vector<std::string>& entities) {
  const std::span named = std::span(entities).first(std::min<std::size_t>(3, entities.size()));
  const std::size_t others = entities.size() - named.size();
  return absl::StrJoin(named, ", ") + (others > 0 ? fmt::format(" and {} more", others) : "");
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
    if (has_failed || has("missing") || has("extra") || has("different") ||
        (schedule.run == ScheduleConfig::Run::copy && has("quarantined"))) {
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
  } else if (entities.empty()) {
    run = failed_run(schedule, {.summary = "It found no table to work on.",
                                .fix = "Add tables to the pipeline, or name others."});
  } else if (schedule.run == ScheduleConfig::Run::copy && total("quarantined") > 0) {
    run.report = {
        "schedule.quarantined",
        fmt::format("{} left {} in quarantine.", title, counted(total("quarantined"), "row")),
        fmt::format("It read {}. The rows are of {}.", extent, first_few(at_fault)),
        "Look at the quarantine for the reasons."};
  } else if (!at_fault.empty()) {
    run.report = {"schedule.differences",
                  fmt::format("{} found differences in {}.", title, first_few(at_fault)),
                  fmt::format("Rows missing: {}, extra: {}, different: {}.", total("missing"),
                              total("extra"), total("different")),
                  "Its job lists some of those rows. A repair rewrites them."};
  } else if (schedule.run == ScheduleConfig::Run::verify) {
    run = {RunState::ok, {"schedule.verified", fmt::format("{} found {} equal.", title, extent)}};
  } else {
    run = {RunState::ok, {"schedule.copied", fmt::format("{} wrote {}.", title, extent)}};
  }
  run.entities = std::move(at_fault);
  return run;
}

ScheduledRun run_of(const ScheduleConfig& schedule, const Job& job) {
  if (job.result) return finished_run(schedule, job.result->at("entities"));
  if (!job.problems.empty()) return failed_run(schedule, job.problems.front());
  return {RunState::cancelled,
          {.code = "schedule.cancelled",
           .summary = fmt::format("{} was cancelled.", title_of(schedule)),
           .cause = "Somebody cancelled its job, or changed its entities.",
           .fix = "Run it now, or wait for its next time."}};
}

std::vector<Entity> emptied_by(const ScheduleConfig& schedule, const Draft& draft) {
  if (schedule.existing != Existing::empty) return {};
  try {
    return draft.entities_in(draft.choose(selectors_in(schedule)).entities);
  } catch (const hub::NotFound&) {
    return {};  // It names a table that has gone, so it cannot run.
  }
}

// The first of the schedule's tables, or its target, that the pipeline lacks.
std::optional<Selector> missing_from(const Draft& draft, const ScheduleConfig& schedule) {
  for (const Selector& selector : selectors_in(schedule)) {
    try {
      draft.choose({selector});
    } catch (const hub::NotFound&) {
      return selector;
    }
  }
  return std::nullopt;
}

// A change must not leave a schedule to fail at night for a table that it has taken away.
void require_tables_kept(const ScheduleConfig& schedule, const Draft& before, const Draft& after) {
  const std::optional<Selector> gone = missing_from(after, schedule);
  if (!gone || missing_from(before, schedule)) return;
  refuse_config("config.schedule_needs_table",
                fmt::format("The schedule {} names {}, which this would remove.", schedule.name,
                            label(*gone)),
                "Take it out of the schedule first, or pause or remove the schedule.");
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
    Jobs& jobs = pipeline.host.jobs();
    const std::string id = start_when_free(pipeline, schedule, stop).id;
    jobs.set_schedule(id, schedule.name);
    ScheduledRun run = run_of(schedule, jobs.await(id, stop));
    run.job = id;
    return run;
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception& failure) {
    return failed_run(schedule, problem_of(failure));
  }
}

std::optional<Problem> obstacle_to(const ScheduleConfig& schedule, const Draft& draft) {
  if (const std::optional<Selector> missing = missing_from(draft, schedule)) {
    return Problem{
        .code = "config.unknown_table",
        .summary = fmt::format("The schedule {} names {}, which the pipeline does not have.",
                               schedule.name, label(*missing)),
        .fix = "Name a source table that the pipeline's status lists."};
  }
  const std::vector<Entity> entities =
      draft.entities_in(draft.choose(selectors_in(schedule)).entities);
  if (schedule.run == ScheduleConfig::Run::verify) {
    if (entities.empty() || std::ranges::any_of(entities, &Entity::keeps_rows)) return std::nullopt;
    return Problem{.code = "config.nothing_to_verify",
                   .summary = fmt::format("The schedule {} has no rows to compare.", schedule.name),
                   .cause = "Its target takes events.",
                   .fix = "Choose a target that has tables."};
  }
  for (const Entity& entity : entities) {
    if (schedule.existing == Existing::empty && !entity.may_empty) {
      return Problem{
          .code = "config.emptying_forbidden",
          .summary = fmt::format("Target {} has `allow_emptying: false`.", entity.config.target),
          .fix = fmt::format("Let the schedule {} merge, or allow emptying.", schedule.name)};
    }
    if (entity.is_held()) continue;
    return Problem{.code = "config.copy_of_running_entity",
                   .summary = fmt::format("The schedule {} cannot copy {}, which is running.",
                                          schedule.name, label(entity.key())),
                   .cause = "A copy is only for tables that do not follow changes.",
                   .fix = "Pause that entity, name other tables, or let the schedule verify."};
  }
  return std::nullopt;
}

std::set<std::string> review_schedules(const Draft* before, const Draft& after) {
  for (const ScheduleConfig& schedule : after.config().schedules) {
    if (schedule.is_paused) continue;
    if (before != nullptr && std::ranges::count(before->config().schedules, schedule) > 0) {
      require_tables_kept(schedule, *before, after);
    } else if (const std::optional<Problem> obstacle = obstacle_to(schedule, after)) {
      throw Error(*obstacle);
    }
  }
  std::set<std::string> emptied = emptied_by_schedules(after);
  if (before == nullptr) return emptied;
  for (const std::string& id : emptied_by_schedules(*before)) emptied.erase(id);
  return emptied;
}

}  // namespace rowtide::supervisor
