// The commands that begin and end a pipeline's life: `run` and `drop`.

#include <functional>
#include <optional>
#include <utility>

#include "api/server/metrics_server.h"
#include "base/log.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/follower.h"
#include "cli/holds.h"
#include "cli/last_run.h"
#include "cli/monitor.h"
#include "cli/output.h"
#include "engine/pipeline/offline_lanes.h"
#include "engine/pipeline/removal.h"

namespace rowtide::cli {
namespace {

struct Outcome {
  bool is_ok = false;
  bool was_interrupted = false;
  Metrics metrics;  // At the end.
};

// Runs `work` while it shows progress, and serves the metrics at `address` unless that is empty.
Outcome watch(const Invocation& invocation, const std::string& address, Monitor::Read read,
              const Monitor::InForce& in_force, const std::function<bool()>& work) {
  Monitor monitor(invocation.state, std::move(read), in_force);
  const auto reports = [&] {
    const auto pipeline = in_force();
    const PipelineConfig& config = pipeline->config;
    return std::vector{hub::report_of(config.name, config.labels, monitor.metrics())};
  };
  std::optional<api::MetricsServer> server;
  if (!address.empty()) server.emplace(address, reports);
  try {
    const bool is_ok = work();
    return {.is_ok = is_ok, .metrics = monitor.metrics()};
  } catch (const Cancelled&) {
    return {.was_interrupted = true, .metrics = monitor.metrics()};
  }
}

Outcome copy_once(const Invocation& invocation, const std::string& metrics) {
  OfflineLanes lanes(invocation.config, invocation.state);
  const auto read = [&] { return PipelineStatus{.entities = lanes.statuses()}; };
  return watch(invocation, metrics, read, Monitor::always(invocation.pipeline), [&] {
    const bool is_whole = lanes.copy_once(invocation.stop);
    // The record of a pipeline that has followed changes must lead to its slot.
    if (!invocation.state.store().pipeline()) save_last_run(invocation.state, invocation.pipeline);
    return is_whole;
  });
}

// A new pipeline is often an old one under another name, whose slot would go on growing unseen.
void warn_of_idle_holds(const Invocation& invocation) {
  StateFolder& state = invocation.state;
  if (pipelines_of(state.root()).empty() || (state.has_store() && state.store().pipeline())) return;
  for (const Problem& idle :
       idle_holds(invocation.config, state, invocation.context, invocation.stop)) {
    log::warn("source", idle);
  }
}

Outcome follow(const Invocation& invocation, Until until, const std::string& metrics,
               const Follower::Load& reload) {
  // A second process must be told of the lock, and not that the port for its metrics is taken.
  invocation.state.lock();
  Follower follower(invocation.pipeline, invocation.state);
  return watch(invocation, metrics, std::bind_front(&Follower::status, &follower),
               std::bind_front(&Follower::pipeline, &follower), [&] {
                 warn_of_idle_holds(invocation);
                 if (until == Until::stopped) follower.follow(reload, invocation.interruption);
                 return follower.catch_up(invocation.stop);
               });
}

}  // namespace

Exit run(const Invocation& invocation, Until until, const std::string& metrics,
         const std::function<LoadedPipeline()>& reload) {
  if (!invocation.config.schedules.empty()) {
    log::warn("pipeline", {.code = "schedule.needs_hub",
                           .summary = "`rowtide run` does not keep the file's `schedules`.",
                           .fix = "Give the file to a hub with `rowtide apply`, or have cron call "
                                  "`rowtide verify` or `rowtide run --until copied`."});
  }
  const std::jthread returning = return_freed_memory();
  const Outcome outcome = until == Until::copied ? copy_once(invocation, metrics)
                                                 : follow(invocation, until, metrics, reload);
  const PipelineConfig& config = invocation.config;
  Json result{{"ok", outcome.is_ok}};
  result["entities"] = hub::report_of(config.name, config.labels, outcome.metrics).entities;
  if (until == Until::stopped) {
    result["ok"] = true;
    report_statuses(result, invocation.json);
    return Exit::done;
  }
  if (outcome.was_interrupted) {
    const std::vector problems{invocation.interruption.problem()};
    report_failure(problems, false);
    result["problems"] = problems;
  }
  return report_statuses(result, invocation.json);
}

Exit drop(const Invocation& invocation) {
  require_own_hold(invocation.config, invocation.state, invocation.stop);
  const auto [removed, left] = drop_pipeline(invocation.config, invocation.state, invocation.stop);
  report_removal({{"ok", true}, {"removed", removed}, {"left", left}}, invocation.json);
  return Exit::done;
}

}  // namespace rowtide::cli
