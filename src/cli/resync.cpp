#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/requests.h"
#include "engine/pipeline/operations.h"

namespace rowtide::cli {
namespace {

Json resync_here(const Invocation& invocation) {
  RunningPipeline pipeline(invocation.config, invocation.state);
  const std::jthread progress = show_progress([&] { return pipeline.statuses(); });
  pipeline.start(invocation.stop);
  const auto entities = choose_entities(pipeline, parse_tables(invocation.tables));
  return supervisor::resync_and_wait(pipeline, entities, invocation.stop);
}

}  // namespace

Exit resync(const Invocation& invocation) {
  const std::optional<Json> answer = ask_running_process(invocation, "resync");
  return report_statuses(answer ? *answer : resync_here(invocation), invocation.json);
}

}  // namespace rowtide::cli
