#include <algorithm>
#include <set>

#include "api/routes/inputs.h"
#include "api/routes/job_views.h"
#include "config/load.h"
#include "engine/pipeline/operations.h"
#include "engine/safety/approval.h"

namespace rowtide::api {
namespace {

void add_job(const Chapter& chapter, const std::string& action, Route route) {
  route.method = "POST";
  route.request = schema::object({selectors_field()});
  route.statuses = {202};
  route.reply = job_schema();
  chapter.add_for_pipeline(std::move(route), [action](ManagedPipeline& pipeline, Call& call) {
    return Reply::json(job_view(pipeline.host.start_job(action, selectors_of(call), call.stop)));
  });
}

// An approval must not pass to a step that the user has not seen.
void require_same_steps(ManagedPipeline& pipeline, const supervisor::Selectors& selectors,
                        const std::set<std::string>& seen) {
  const std::set<EntityKey> chosen = pipeline.stored.draft().choose(selectors).entities;
  const auto refusal = [](std::string summary, std::string cause) {
    return http::Refusal(409, {.code = "entity.step_changed",
                               .summary = std::move(summary),
                               .cause = std::move(cause),
                               .fix = "Nothing was approved. Read its status again."});
  };
  bool any_waits = false;
  for (const EntityMetrics& one : pipeline.view.metrics().entities) {
    const EntityKey key{one.status.table, one.status.target};
    const Shared<Problem>& step = one.status.problem;
    if (!chosen.contains(key) || !step || !is_approval_problem(step)) continue;
    any_waits = true;
    if (seen.contains(step->summary)) continue;
    throw refusal(supervisor::label(key) + " now waits on another step.", step->summary);
  }
  if (!any_waits) throw refusal("That step no longer waits for approval.", "");
}

Reply approve_entities(ManagedPipeline& pipeline, Call& call) {
  const supervisor::Selectors selectors = selectors_of(call);
  if (call.body.contains("seen")) {
    require_same_steps(pipeline, selectors, call.body.at("seen").get<std::set<std::string>>());
  }
  const bool keeps = call.body.value("keep", false);
  if (keeps) call.detail += ", keeping the rows and values";
  return Reply::json(
      job_view(pipeline.host.start_job(keeps ? "keep" : "approve", selectors, call.stop)));
}

Reply list_jobs(ManagedPipeline& pipeline, Call& call) {
  const std::string table = call.query.value("table", "");
  const std::string target = call.query.value("target", "");
  const auto is_wanted = [&](const EntityKey& key) {
    return (table.empty() || to_string(key.table) == table) &&
           (target.empty() || key.target == target);
  };
  Json jobs = Json::array();
  for (const supervisor::Job& job : pipeline.host.jobs().all()) {
    if (call.query.empty() || std::ranges::any_of(job.entities, is_wanted)) {
      jobs.push_back(job_summary_view(job));
    }
  }
  return Reply::json({{"jobs", jobs}});
}

Reply get_job(ManagedPipeline& pipeline, Call& call) {
  const std::string& id = call.path.at("job");
  const bool waits = call.query.value("wait", false);
  return Reply::json(
      job_view(waits ? pipeline.host.jobs().await(id, call.stop) : pipeline.host.jobs().find(id)));
}

Reply cancel_job(ManagedPipeline& pipeline, Call& call) {
  pipeline.host.jobs().cancel(
      [&](const supervisor::Job& job) { return job.id == call.path.at("job"); });
  return get_job(pipeline, call);
}

Reply list_quarantined(ManagedPipeline& pipeline, Call& call) {
  const Draft draft = pipeline.stored.draft();
  supervisor::Selectors selectors;
  if (call.query.contains("table") || call.query.contains("target")) {
    const std::string table = call.query.value("table", "");
    selectors.push_back(
        {table.empty() ? TableName() : parse_table_name(table), call.query.value("target", "")});
  }
  // An entity at a time, since each can have thousands of rows.
  const Page page = page_of(call, SIZE_MAX);
  std::size_t total = 0;
  Json rows = Json::array();
  for (const Entity& entity : draft.entities_in(draft.choose(selectors).entities)) {
    for (const QuarantinedRow& row : pipeline.stored.state().store().quarantine(entity.id)) {
      if (++total <= page.begin || total > page.end) continue;
      rows.push_back({{"table", entity.stream()},
                      {"target", entity.config.target},
                      {"key", row.label},
                      {"column", row.problem.column.empty() ? Json() : Json(row.problem.column)},
                      {"problem", row.problem}});
    }
  }
  return Reply::json({{"total", total}, {"rows", rows}});
}

void add_quarantine_routes(const Chapter& chapter) {
  using namespace schema;
  const Schema row = object({{"table", string()},
                             {"target", string()},
                             {"key", string()},
                             {"column", string().or_null()},
                             {"problem", problem()}});
  chapter.add_for_pipeline(
      {.id = "list_quarantine",
       .method = "GET",
       .path = "/quarantine",
       .summary = "A page of the rows that a target refused",
       .role = Role::viewer,
       .query = with_paging({optional("table", string(1)), optional("target", string(1))}),
       .reply = object({{"total", integer()}, {"rows", array(row.named("QuarantinedRow"))}})},
      list_quarantined);
  add_job(chapter, "retry",
          {.id = "retry_quarantine",
           .path = "/quarantine/retry",
           .summary = "Write those rows as the source has them now",
           .role = Role::operator_});
  add_job(chapter, "discard",
          {.id = "discard_quarantine",
           .path = "/quarantine/discard",
           .summary = "Forget those rows",
           .role = Role::editor});
}

}  // namespace

void add_job_routes(const Chapter& chapter) {
  using namespace schema;
  add_job(chapter, "verify",
          {.id = "verify_entities",
           .path = "/verify",
           .summary = "Compare target tables with the source",
           .role = Role::operator_});
  add_job(
      chapter, "repair",
      {.id = "repair_entities",
       .path = "/repair",
       .summary = "The same, rewrite the rows that differ, and delete all that the source lacks",
       .role = Role::editor});
  add_job(chapter, "wait",
          {.id = "wait_for_entities",
           .path = "/wait",
           .summary = "Wait until entities have all that the source committed before",
           .role = Role::operator_});
  chapter.add_for_pipeline(
      {.id = "approve_entities",
       .method = "POST",
       .path = "/approve",
       .summary = "Let entities take the step that each is waiting on",
       .role = Role::editor,
       .request = object({selectors_field(),
                          optional("keep", boolean(),
                                   "Declines a delete or a clearing for good, as `--keep` does."),
                          optional("seen", array(string(), 1, most_entities_named),
                                   "The summaries of their problems, as they were read. Refuses "
                                   "if one of them waits on another step by now.")}),
       .statuses = {202},
       .reply = job_schema()},
      approve_entities);
  chapter.add_for_pipeline(
      {.id = "list_jobs",
       .method = "GET",
       .path = "/jobs",
       .summary = "The last 50 jobs and each entity's latest comparison, the newest first",
       .role = Role::viewer,
       .query = {optional("table", string(1), "As the status names it."),
                 optional("target", string(1))},
       .reply = object({{"jobs", array(job_schema())}})},
      list_jobs);
  chapter.add_for_pipeline({.id = "get_job",
                            .method = "GET",
                            .path = "/jobs/{job}",
                            .summary = "A job, with its result",
                            .role = Role::viewer,
                            .query = {optional("wait", boolean(), "Answers once it has ended.")},
                            .reply = job_schema()},
                           get_job);
  chapter.add_for_pipeline({.id = "cancel_job",
                            .method = "POST",
                            .path = "/jobs/{job}/cancel",
                            .summary = "End a job",
                            .role = Role::operator_,
                            .reply = job_schema()},
                           cancel_job);
  add_quarantine_routes(chapter);
}

}  // namespace rowtide::api
