#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <utility>

#include "api/routes/check_views.h"
#include "api/routes/inputs.h"
#include "config/writing.h"
#include "hub/pipelines/consequences.h"
#include "hub/pipelines/reports.h"
#include "hub/pipelines/steering.h"
#include "hub/pipelines/tree.h"

namespace rowtide::api {
namespace {

Element parse_pipeline_text(std::string text) {
  if (text.size() > mebibyte) {
    refuse_config("config.too_large", "The pipeline file is larger than 1 MB.",
                  "Wildcards and `defaults` shorten one.");
  }
  Report report("The pipeline file");
  Element document = parse_document(std::move(text), report);
  report.throw_if_any();
  return document;
}

supervisor::Submission submission_of(const Json& body) {
  if (body.is_string()) return {parse_pipeline_text(body)};
  if (body.contains("document") == body.contains("yaml")) {
    refuse_config("config.not_a_pipeline", "The request needs one of `document` and `yaml`.",
                  "Send the pipeline file as JSON in `document`, or as text in `yaml`.");
  }
  return {body.contains("yaml") ? parse_pipeline_text(body.at("yaml"))
                                : supervisor::tree::from_json(body.at("document")),
          variables_of(body)};
}

// Returns the document's name, after giving it the name `usual` if it has none.
std::string settle_name(supervisor::Submission& submission, const std::string& usual) {
  Element& document = submission.document;
  const auto named = std::ranges::find_if(document.children, [](const Element& section) {
    return absl::EqualsIgnoreCase(section.key, "name");
  });
  if (named != document.children.end()) {
    return supervisor::substitute(named->text, submission.variables);
  }
  if (document.shape != Element::Shape::map) return usual;
  if (usual.empty()) refuse_config("config.missing_key", "The pipeline has no `name`.", "Add one.");
  document.children.insert(document.children.begin(),
                           {.shape = Element::Shape::scalar, .text = usual, .key = "name"});
  return usual;
}

supervisor::Replacement replacement_of(const Call& call) {
  return {.submission = submission_of(call.body),
          .revision = revision_of(call),
          .starts = call.query.value("start", false),
          .emptying = emptying_of(call.query)};
}

Json pipeline_view(const ManagedPipeline& pipeline) {
  const auto spec = pipeline.stored.spec();
  Json secrets = Json::array();
  for (const auto& [name, value] : spec->definition.secrets) secrets.push_back(name);
  return {{"name", spec->name},
          {"revision", spec->revision},
          {"document", supervisor::tree::to_json(spec->definition.document)},
          {"secrets", secrets}};
}

Reply create_pipeline(Supervisor& all, Call& call) {
  supervisor::Replacement first = replacement_of(call);
  call.subject = settle_name(first.submission, "");
  return Reply::json(pipeline_view(*all.create(call.subject, std::move(first), call.stop)));
}

std::string name_in_file(const Call& call) {
  supervisor::Submission submission = submission_of(call.body);
  return settle_name(submission, "");
}

Reply put_pipeline(Supervisor& all, Call& call) {
  const std::string& name = call.path.at("pipeline");
  supervisor::Replacement replacement = replacement_of(call);
  settle_name(replacement.submission, name);
  if (const auto pipeline = all.find(name)) {
    pipeline->editor.replace(std::move(replacement), call.stop);
    call.detail = "revision " + std::to_string(pipeline->stored.spec()->revision);
    return Reply::json(pipeline_view(*pipeline));
  }
  const auto made = all.create(name, std::move(replacement), call.stop);
  return Reply::json(pipeline_view(*made)).with_status(201);
}

Reply preview_pipeline(ManagedPipeline& pipeline, Call& call) {
  supervisor::Replacement replacement = replacement_of(call);
  settle_name(replacement.submission, pipeline.stored.name());
  Draft after = pipeline.stored.draft_with(std::move(replacement.submission), replacement.revision);
  const bool follows = after.config().follows;
  if (replacement.starts && follows) start_new(after);
  const std::optional<Draft> saved = pipeline.stored.draft_if_loadable();
  const Draft* before = saved ? &*saved : nullptr;
  return Reply::json(preview_view(supervisor::foresee(
      before, affected_entities(before, after, call.stop), pipeline.stored.state(),
      follows ? Purpose::follow : Purpose::copy_only, call.stop)));
}

Reply export_pipeline(ManagedPipeline& pipeline, Call& /*call*/) {
  const auto spec = pipeline.stored.spec();
  std::string heading;
  for (const auto& [name, value] : spec->definition.secrets) {
    heading += (heading.empty() ? "# Secrets are left out. Each is a variable:\n#   " : "#   ") +
               name + '\n';
  }
  return Reply::text(heading + to_yaml(spec->definition.document));
}

Reply delete_pipeline(Supervisor& all, Call& call) {
  using enum supervisor::Force;
  const auto [removed, left] =
      all.remove(call.path.at("pipeline"), call.query.value("force", false) ? yes : no, call.stop);
  call.detail = absl::StrJoin(removed, ", ");
  if (!left.empty())
    call.detail += (removed.empty() ? "left: " : "; left: ") + absl::StrJoin(left, " ");
  Json reply = {{"removed", removed}};
  if (!left.empty()) reply["left"] = left;
  return Reply::json(reply);
}

Reply check_pipeline(const Supervisor& all, ManagedPipeline& pipeline, Call& call) {
  const Draft draft = pipeline.stored.draft();
  PipelineConfig config = draft.config();
  config.desired_states.clear();
  Preflight preflight =
      run_preflight(config, draft.systems(), pipeline.stored.state(), purpose_of(call), call.stop);
  std::ranges::move(supervisor::check_for_loops(draft, all),
                    std::back_inserter(preflight.systems.front().checks));
  return Reply::json(checks_view(supervisor::checks_of(preflight)));
}

Schema pipeline_schema() {
  using namespace schema;
  return object({{"name", string()},
                 {"revision", integer()},
                 {"document", map(any()), "Its pipeline file. Every scalar is a string."},
                 {"secrets", array(string()), "The ${NAME}s in it that stand for stored secrets."}})
      .named("Pipeline");
}

// Completes a route that is sent a pipeline file.
Route taking_a_file(Route route) {
  using namespace schema;
  route.role = Role::editor;
  route.query.push_back(optional("start", boolean(), "Starts the entities that are new."));
  route.query.push_back(confirm_field());
  route.request = object({optional("document", map(any()), "The pipeline file, as JSON."),
                          optional("yaml", string(), "Or its text."), variables_field()})
                      .named("PipelineFile");
  route.request_types = {"application/yaml", "application/x-yaml", "text/yaml"};
  if (!route.reply) route.reply = pipeline_schema();
  return route;
}

}  // namespace

void add_pipeline_routes(const Chapter& chapter) {
  using namespace schema;
  chapter.add(taking_a_file({.id = "create_pipeline",
                             .method = "POST",
                             .path = "/pipelines",
                             .summary = "Check and save a new pipeline, which may have no entities",
                             .statuses = {201},
                             .home = name_in_file}),
              create_pipeline);
  chapter.add(taking_a_file({.id = "put_pipeline",
                             .method = "PUT",
                             .path = "/pipelines/{pipeline}",
                             .summary = "Check and save a pipeline, new or in place of the old",
                             .query = {revision_field()},
                             .statuses = {200, 201}}),
              put_pipeline);
  chapter.add_for_pipeline(
      taking_a_file({.id = "preview_pipeline",
                     .method = "POST",
                     .path = "/preview",
                     .summary = "Say what saving this file would do to the targets; save nothing",
                     .audited = false,
                     .query = {revision_field()},
                     .reply = preview_schema()}),
      preview_pipeline);
  chapter.add_for_pipeline(
      {.id = "get_pipeline",
       .method = "GET",
       .summary = "A pipeline's document, without its secrets",
       .role = Role::viewer,
       .reply = pipeline_schema()},
      [](ManagedPipeline& pipeline, Call&) { return Reply::json(pipeline_view(pipeline)); });
  chapter.add_for_pipeline({.id = "export_pipeline",
                            .method = "GET",
                            .path = "/export",
                            .summary = "The same as a pipeline file",
                            .role = Role::viewer,
                            .reply_type = "application/yaml"},
                           export_pipeline);
  chapter.add(
      {.id = "delete_pipeline",
       .method = "DELETE",
       .path = "/pipelines/{pipeline}",
       .summary = "Remove a pipeline with its slot, publication and state; never target data",
       .role = Role::editor,
       .query = {optional("force", boolean(),
                          "Goes on if the source is out of reach, and leaves its slot.")},
       .reply = object({{"removed", array(string())},
                        optional("left", array(string()),
                                 "What stays on the servers, and how to remove it.")})},
      delete_pipeline);
  chapter.add_for_pipeline({.id = "check_pipeline",
                            .method = "POST",
                            .path = "/check",
                            .summary = "Make every preflight check, as `rowtide check` does",
                            .role = Role::operator_,
                            .audited = false,
                            .request = object({optional("copy_only", boolean())}),
                            .reply = checks_schema()},
                           std::bind_front(check_pipeline, std::cref(chapter.supervisor)));
}

}  // namespace rowtide::api
