// The commands that steer entities, and run the pipeline if no process does: `approve`, `resync`.

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/monitor.h"
#include "cli/requests.h"
#include "engine/pipeline/operations.h"
#include "engine/pipeline/runner.h"

namespace rowtide::cli {
namespace {

// The answers are saved before the pipeline starts, so they cover only what a person can have seen.
Json approve_here(const Invocation& invocation, Consent consent) {
  Store& store = invocation.state.store();
  const std::vector<TableName> tables = parse_tables(invocation.tables);
  const std::vector<Answered> questions = list_questions(store, tables, consent);
  Json result = supervisor::approve_and_wait(nullptr, store, questions, consent, invocation.stop);
  // A pipeline that only copies must not be made to follow changes.
  if (questions.empty() || !invocation.config.follows || !store.pipeline()) return result;

  Runner runner(invocation.config, invocation.state);
  const Monitor monitor(
      invocation.state, [&] { return runner.status(); }, Monitor::always(invocation.pipeline));
  RunningPipeline& pipeline = runner.start(invocation.stop);
  std::vector<const Entity*> entities = pipeline.entities();
  std::erase_if(entities, [&](const Entity* entity) {
    return std::ranges::count(questions, entity->key(), &Answered::entity) == 0;
  });
  result["ok"] = pipeline.catch_up(entities, invocation.stop);
  for (const Entity* entity : entities) result["entities"].push_back(pipeline.status(*entity));
  return result;
}

Json resync_here(const Invocation& invocation) {
  Runner runner(invocation.config, invocation.state);
  const Monitor monitor(
      invocation.state, [&] { return runner.status(); }, Monitor::always(invocation.pipeline));
  RunningPipeline& pipeline = runner.start(invocation.stop);
  const auto entities = choose_entities(pipeline, parse_tables(invocation.tables));
  return supervisor::resync_and_wait(pipeline, entities, invocation.stop);
}

}  // namespace

Exit approve(const Invocation& invocation, bool keep) {
  const std::string action = keep ? "keep" : "approve";
  if (!invocation.state.has_store()) {
    throw Error({.code = "state.missing",
                 .summary = fmt::format("The pipeline {} has not run with this state folder.",
                                        invocation.config.name),
                 .fix = "Give `rowtide approve` the same --state as `rowtide run`."});
  }
  const std::optional<Json> answer = ask_running_process(invocation, action);
  const Json result =
      answer ? *answer
             : approve_here(invocation, supervisor::consent_of(action).value_or(Consent{}));
  if (!invocation.json) {
    const Json& approved = result.at("approved");
    for (const Json& one : approved) {
      print_line(fmt::format("{}: {}", keep ? "Declined" : "Approved",
                             one.at("summary").get<std::string>()));
    }
    if (approved.empty()) {
      print_line(
          keep ? "No entity is waiting to delete rows or clear values."
               : "No entity is waiting for approval. After an edit, `rowtide run` asks first.");
    } else if (result.at("entities").empty()) {
      print_line("It takes effect at the next run.");
    }
  }
  return report_statuses(result, invocation.json);
}

Exit resync(const Invocation& invocation) {
  const std::optional<Json> answer = ask_running_process(invocation, "resync");
  return report_statuses(answer ? *answer : resync_here(invocation), invocation.json);
}

}  // namespace rowtide::cli
