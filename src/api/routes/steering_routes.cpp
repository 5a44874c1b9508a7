#include <map>
#include <utility>

#include "api/routes/check_views.h"
#include "api/routes/inputs.h"
#include "api/routes/job_views.h"
#include "api/routes/views.h"
#include "hub/pipelines/consequences.h"
#include "hub/pipelines/steering.h"

namespace rowtide::api {
namespace {

using supervisor::Emptying;
using Speed = std::map<std::string, std::string>;

[[noreturn]] void refuse_options(std::string summary, std::string fix) {
  throw http::Refusal(
      400, {.code = "request.invalid", .summary = std::move(summary), .fix = std::move(fix)});
}

std::vector<Field> copy_fields() {
  using namespace schema;
  const Schema method = choice({"auto", "standard", "bulk"});
  const Schema custom =
      object({optional("readers", integer(1, 10)), optional("writers", integer(1, 10)),
              optional("copy_method", method), optional("changes_method", method)});
  return {selectors_field(),
          optional("existing", choice({"merge", "empty"}),
                   "What a full copy does with the target's rows. Emptying takes an editor."),
          confirm_field(),
          optional("speed", choice({"standard", "faster", "custom"}),
                   "2 or 4 readers and writers, or `custom`. Left out, the entity keeps its own."),
          optional("custom", custom)};
}

Speed speed_of(const Json& body) {
  const std::string name = body.value("speed", "");
  if ((name == "custom") != body.contains("custom")) {
    refuse_options("`custom` and the speed `custom` go together.", "Send both, or neither.");
  }
  if (name.empty()) return {};
  if (name != "custom") {
    const std::string workers = name == "faster" ? "4" : "2";
    return {{"copy.readers", workers}, {"copy.writers", workers}};
  }
  const Speed settings{{"readers", "copy.readers"},
                       {"writers", "copy.writers"},
                       {"copy_method", "copy.method"},
                       {"changes_method", "changes.method"}};
  Speed speed;
  for (const auto& [key, value] : body.at("custom").items()) {
    speed[settings.at(key)] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return speed;
}

Existing existing_of(Call& call) {
  if (call.body.value("existing", "merge") == "merge") return Existing::merge;
  call.detail += ", emptying";
  return Existing::empty;
}

Emptying confirmation_of(const Call& call) {
  const Emptying emptying = emptying_of(call.body);
  if (emptying == Emptying::confirmed) require_right_to_empty(call);
  return emptying;
}

supervisor::StartOptions start_options_of(Call& call) {
  using enum supervisor::StartOptions::From;
  const std::string from = call.body.value("from", "where-stopped");
  if (call.body.contains("existing") && from != "full-copy") {
    refuse_options("`existing` goes with a full copy.", "Set `from` to `full-copy`.");
  }
  call.detail += ", from " + from;
  return {from == "full-copy" ? full_copy : (from == "now" ? now : where_stopped),
          existing_of(call)};
}

Reply preview_start(ManagedPipeline& pipeline, Call& call) {
  const supervisor::Selectors selectors = selectors_of(call);
  const Draft before = pipeline.stored.draft();
  Draft draft = pipeline.stored.draft();
  const supervisor::Chosen chosen = draft.choose(selectors);
  supervisor::start(draft, chosen, start_options_of(call));
  return Reply::json(
      preview_view(supervisor::foresee(&before, draft.entities_in(chosen.entities),
                                       pipeline.stored.state(), purpose_of(call), call.stop)));
}

Reply start_entities(ManagedPipeline& pipeline, Call& call) {
  const supervisor::Selectors selectors = selectors_of(call);
  const supervisor::StartOptions options = start_options_of(call);
  const Speed speed = speed_of(call.body);
  const auto start = [&](Draft& draft) {
    const supervisor::Chosen chosen = draft.choose(selectors);
    set_speed(draft, chosen, speed);
    supervisor::start(draft, chosen, options);
  };
  change_as_read(pipeline, call, start, confirmation_of(call));
  return status_reply(pipeline);
}

Reply copy_entities(ManagedPipeline& pipeline, Call& call) {
  const supervisor::Selectors selectors = selectors_of(call);
  const Speed speed = speed_of(call.body);
  const auto prepare = [&](Draft& draft) {
    require_revision(draft.spec(), revision_of(call));
    set_speed(draft, draft.choose(selectors), speed);
  };
  return Reply::json(job_view(pipeline.editor.start_copy(selectors, prepare, existing_of(call),
                                                         confirmation_of(call), call.stop)));
}

Reply pause_entities(ManagedPipeline& pipeline, Call& call) {
  pipeline.editor.pause(selectors_of(call), call.stop);
  return status_reply(pipeline);
}

Reply preview_resync(ManagedPipeline& pipeline, Call& call) {
  Draft draft = pipeline.stored.draft();
  const supervisor::Chosen chosen = draft.choose(selectors_of(call));
  resync(draft, chosen);
  const Preflight preflight =
      check_entities(draft.entities_in(chosen.entities), pipeline.stored.state(), Purpose::follow,
                     call.stop, Forecasts::left_out);
  Json entities = Json::array();
  for (const Preflight::EntityPlan& plan : preflight.entities) {
    if (!plan.table_plan || plan.table_plan->saved_schema.target_identity.empty()) continue;
    const std::vector<std::string> ddl = plan.table_plan->statements(*plan.entity.target);
    if (ddl.empty()) continue;
    entities.push_back(
        {{"table", plan.entity.stream()}, {"target", plan.entity.config.target}, {"ddl", ddl}});
  }
  return Reply::json({{"entities", entities}, {"problems", preflight.failures()}});
}

Reply resync_entities(ManagedPipeline& pipeline, Call& call) {
  const supervisor::Selectors selectors = selectors_of(call);
  change_as_read(
      pipeline, call, [&](Draft& draft) { resync(draft, draft.choose(selectors)); },
      Emptying::unconfirmed);
  return status_reply(pipeline);
}

void add_start_routes(const Chapter& chapter) {
  using namespace schema;
  std::vector<Field> start_fields = copy_fields();
  start_fields.push_back(optional(
      "from", choice({"where-stopped", "full-copy", "now"}),
      "The default is the first, by which an entity that has never run begins as it is set to."));
  chapter.add_for_pipeline({.id = "start_entities",
                            .method = "POST",
                            .path = "/start",
                            .summary = "Check and start entities",
                            .role = Role::operator_,
                            .query = {revision_field()},
                            .request = object(start_fields),
                            .reply = status_schema()},
                           start_entities);
  start_fields.push_back(optional("copy_only", boolean(), "With `full-copy`, as `/copy` would."));
  chapter.add_for_pipeline({.id = "preview_start",
                            .method = "POST",
                            .path = "/start/preview",
                            .summary = "Say what that start would do to the targets; start nothing",
                            .role = Role::operator_,
                            .audited = false,
                            .request = object(start_fields),
                            .reply = preview_schema()},
                           preview_start);
}

void add_resync_routes(const Chapter& chapter) {
  using namespace schema;
  chapter.add_for_pipeline(
      {.id = "resync_entities",
       .method = "POST",
       .path = "/resync",
       .summary =
           "Copy again, delete rows that the source lacks, and follow changes, even if on hold",
       .role = Role::editor,
       .query = {revision_field()},
       .request = object({selectors_field()}),
       .reply = status_schema()},
      resync_entities);
  const Schema altered =
      object({{"table", string()}, {"target", string()}, {"ddl", array(string())}});
  chapter.add_for_pipeline(
      {.id = "preview_resync",
       .method = "POST",
       .path = "/resync/preview",
       .summary = "Say how that resync would alter target tables; change nothing",
       .role = Role::editor,
       .audited = false,
       .request = object({selectors_field()}),
       .reply = object({{"entities", array(altered), "Those whose table it would alter."},
                        {"problems", array(problem()), "The checks that failed."}})},
      preview_resync);
}

}  // namespace

void add_steering_routes(const Chapter& chapter) {
  using namespace schema;
  add_start_routes(chapter);
  add_resync_routes(chapter);
  chapter.add_for_pipeline({.id = "pause_entities",
                            .method = "POST",
                            .path = "/pause",
                            .summary = "Pause entities, which keep their place in the journal",
                            .role = Role::operator_,
                            .request = object({selectors_field()}),
                            .reply = status_schema()},
                           pause_entities);
  chapter.add_for_pipeline(
      {.id = "copy_entities",
       .method = "POST",
       .path = "/copy",
       .summary = "Copy one snapshot of entities that are on hold, and leave them on hold",
       .role = Role::operator_,
       .query = {revision_field()},
       .request = object(copy_fields()),
       .statuses = {202},
       .reply = job_schema()},
      copy_entities);
  chapter.add_for_pipeline(
      {.id = "restart_pipeline",
       .method = "POST",
       .path = "/restart",
       .summary = "Connect afresh, as after `retry.limit`; what is paused stays so",
       .role = Role::operator_,
       .reply = status_schema()},
      [](ManagedPipeline& pipeline, Call& call) {
        pipeline.host.restart(call.stop);
        return status_reply(pipeline);
      });
}

}  // namespace rowtide::api
