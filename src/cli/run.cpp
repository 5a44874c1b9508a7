// The commands that begin and end a pipeline's life: `run` and `drop`.

#include <functional>
#include <optional>
#include <utility>

#include "api/server/metrics_server.h"
#include "base/log.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/requests.h"
#include "engine/pipeline/offline_lanes.h"
#include "engine/pipeline/removal.h"
#include "engine/pipeline/runner.h"

namespace rowtide::cli {
namespace {

struct Outcome {
  bool is_ok = false;
  bool was_interrupted = false;
  Metrics metrics;  // At the end.
};

// Runs `work` while it shows progress, and serves the metrics at `address` unless that is empty.
Outcome watch(const PipelineConfig& config, const std::string& address,
              std::function<PipelineStatus()> read, const std::function<bool()>& work) {
  ProgressDisplay progress(std::move(read));
  const auto reports = [&] {
    return std::vector{hub::report_of(config.name, config.labels, progress.metrics())};
  };
  std::optional<api::MetricsServer> server;
  if (!address.empty()) server.emplace(address, reports);
  try {
    const bool is_ok = work();
    return {.is_ok = is_ok, .metrics = progress.metrics()};
  } catch (const Cancelled&) {
    return {.was_interrupted = true, .metrics = progress.metrics()};
  }
}

Outcome copy_once(const Invocation& invocation, const std::string& metrics) {
  OfflineLanes lanes(invocation.config, invocation.state);
  const auto read = [&] { return PipelineStatus{.entities = lanes.statuses()}; };
  return watch(invocation.config, metrics, read, [&] { return lanes.copy_once(invocation.stop); });
}

Outcome follow(const Invocation& invocation, Until until, const std::string& metrics) {
  // A second process must be told of the lock, and not that the port for its metrics is taken.
  invocation.state.lock();
  Runner runner(invocation.config, invocation.state);
  return watch(invocation.config, metrics, std::bind_front(&Runner::status, &runner), [&] {
    RunningPipeline& pipeline = runner.start(invocation.stop);
    const std::jthread mailbox = serve_requests(pipeline, invocation.state);
    if (until == Until::caught_up) return pipeline.catch_up(pipeline.entities(), invocation.stop);
    throw Error(pipeline.wait_until_given_up(invocation.stop));
  });
}

}  // namespace

Exit run(const Invocation& invocation, Until until, const std::string& metrics) {
  if (!invocation.config.schedules.empty()) {
    log::warn("pipeline", {.code = "schedule.needs_hub",
                           .summary = "`rowtide run` does not keep the file's `schedules`.",
                           .fix = "Give the file to a hub with `rowtide apply`, or have cron call "
                                  "`rowtide verify` or `rowtide run --until copied`."});
  }
  const std::jthread returning = return_freed_memory();
  const Outcome outcome =
      until == Until::copied ? copy_once(invocation, metrics) : follow(invocation, until, metrics);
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
  const auto [removed, left] = drop_pipeline(invocation.config, invocation.state, invocation.stop);
  if (invocation.json) {
    print_json({{"ok", true}, {"removed", removed}, {"left", left}});
    return Exit::done;
  }
  for (const std::string& line : removed) print_line("Removed: " + line);
  if (removed.empty()) print_line("There was nothing to remove.");
  for (const std::string& line : left) print_line("Left alone: " + line);
  return Exit::done;
}

}  // namespace rowtide::cli
