#include "api/server/metrics_server.h"
#include "base/log.h"
#include "cli/allocator.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/requests.h"
#include "engine/pipeline/running_pipeline.h"
#include "engine/pipeline/stopped_pipeline.h"

namespace rowtide::cli {
namespace {

// Shows progress while `work` runs, and returns its outcome with the entities' last statuses.
Json watch(const auto& pipeline, const auto& work) {
  const std::jthread progress = show_progress([&] { return pipeline.statuses(); });
  try {
    const bool ok = work();
    return {{"ok", ok}, {"entities", pipeline.statuses()}};
  } catch (const Cancelled&) {
    return {{"ok", false}, {"entities", pipeline.statuses()}, {"interrupted", true}};
  }
}

// Serves nothing if `address` is empty.
std::unique_ptr<hub::MetricsServer> serve_metrics(const std::string& address,
                                                  const PipelineConfig& config,
                                                  std::function<PipelineStatus()> read) {
  if (address.empty()) return nullptr;
  return std::make_unique<hub::MetricsServer>(address, [&config, read = std::move(read)] {
    PipelineStatus status = read();
    return std::vector<hub::PipelineReport>{{.name = config.name,
                                             .labels = config.labels,
                                             .problem = status.problem,
                                             .journal_bytes = status.journal_bytes,
                                             .journal_limit = status.journal_limit,
                                             .slot_bytes = status.slot_bytes,
                                             .entities = std::move(status.entities)}};
  });
}

Json copy_once(const Invocation& invocation, const std::string& metrics) {
  StoppedPipeline pipeline(invocation.config, invocation.state);
  const auto server = serve_metrics(
      metrics, invocation.config, [&] { return PipelineStatus{.entities = pipeline.statuses()}; });
  return watch(pipeline, [&] { return pipeline.copy_once(invocation.stop); });
}

Json follow(const Invocation& invocation, Until until, const std::string& metrics) {
  RunningPipeline pipeline(invocation.config, invocation.state);
  const auto server = serve_metrics(metrics, invocation.config, [&] { return pipeline.status(); });
  return watch(pipeline, [&] {
    pipeline.start(invocation.stop);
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
  Json result =
      until == Until::copied ? copy_once(invocation, metrics) : follow(invocation, until, metrics);
  const bool was_interrupted = result.erase("interrupted") > 0;
  if (until == Until::stopped) {
    result["ok"] = true;
    report_statuses(result, invocation.json);
    return Exit::done;
  }
  if (was_interrupted) {
    const std::vector problems{invocation.interruption.problem()};
    report_failure(problems, false);
    result["problems"] = problems;
  }
  return report_statuses(result, invocation.json);
}

}  // namespace rowtide::cli
