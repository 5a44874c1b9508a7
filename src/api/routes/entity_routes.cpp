#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "api/routes/inputs.h"
#include "api/routes/views.h"
#include "hub/pipelines/consequences.h"
#include "hub/pipelines/reports.h"
#include "hub/pipelines/steering.h"
#include "hub/pipelines/tree.h"

namespace rowtide::api {
namespace {

using supervisor::Entries;

// Puts the request's entries into the draft, and returns their keys.
supervisor::Selectors put_entries(Draft& draft, const Json& body) {
  supervisor::Selectors keys;
  const auto put = [&](Entries& entries) {
    keys = entries.put(supervisor::tree::from_json(body.at("entities")).children);
  };
  draft.edit_entries(put, variables_of(body));
  return keys;
}

Reply add_entities(ManagedPipeline& pipeline, Call& call) {
  const auto add = [&](Draft& draft) {
    std::set<EntityKey> taken;
    for (const EntityConfig& entry : draft.config().entities) {
      taken.insert(key_of(entry, draft.systems().source()));
    }
    const supervisor::Selectors keys = put_entries(draft, call.body);
    for (const EntityKey& key : keys) {
      if (!taken.contains(key) || call.body.value("replace", false)) continue;
      throw hub::already_exists("entity", supervisor::label(key));
    }
    call.detail = describe(keys);
    if (call.body.value("start", false) && !keys.empty()) start(draft, draft.choose(keys), {});
  };
  change_as_read(pipeline, call, add, emptying_of(call.body));
  return status_reply(pipeline);
}

// The entities that the request's entries would make. They point into `draft`.
std::vector<Entity> proposed_entities(Draft& draft, Call& call) {
  const supervisor::Selectors keys = put_entries(draft, call.body);
  if (keys.empty()) return {};
  call.detail = describe(keys);
  draft.look_for_tables(call.stop);
  return draft.entities_in(draft.choose(keys).entities);
}

Reply preview_entities(ManagedPipeline& pipeline, Call& call) {
  const Draft before = pipeline.stored.draft();
  Draft draft = pipeline.stored.draft();
  Preflight preflight = supervisor::foresee(&before, proposed_entities(draft, call),
                                            pipeline.stored.state(), purpose_of(call), call.stop);
  supervisor::assign_source_checks(preflight);
  Json reply = {{"ok", preflight.failures().empty()}, {"entities", Json::array()}};
  for (const auto& plan : preflight.entities)
    reply["entities"].push_back(supervisor::plan_of(plan));
  preflight.entities.clear();
  reply["problems"] = preflight.failures();
  reply["warnings"] = Json::array();
  for (const Preflight::Subject& system : preflight.systems) {
    for (const Problem& problem : problems_with(Check::Outcome::warning, system.checks)) {
      reply["warnings"].push_back(problem);
    }
  }
  return Reply::json(reply);
}

Reply list_shared_tables(ManagedPipeline& pipeline, Call& call) {
  Draft draft = pipeline.stored.draft();
  std::map<std::pair<std::string, TableName>, Json> by_table;
  for (const Entity& entity : proposed_entities(draft, call)) {
    by_table[{entity.config.target, entity.to}].push_back(
        Json{{"table", entity.stream()}, {"target", entity.config.target}});
  }
  Json groups = Json::array();
  for (auto& [table, group] : by_table) {
    if (group.size() > 1) groups.push_back(std::move(group));
  }
  return Reply::json({{"groups", groups}});
}

Reply create_tables(ManagedPipeline& pipeline, Call& call) {
  Draft draft = pipeline.stored.draft();
  const Preflight preflight = supervisor::require_fit(
      proposed_entities(draft, call), pipeline.stored.state(), Purpose::copy_only, call.stop);
  Json ran = Json::array();
  for (const Preflight::EntityPlan& plan : preflight.entities) {
    const std::optional<TablePlan>& table_plan = plan.table_plan;
    if (!table_plan || !table_plan->saved_schema.target_identity.empty()) continue;
    plan.entity.target->catalog().create(table_plan->mapping.target, call.stop);
    for (const std::string& statement : table_plan->target.ddl) ran.push_back(statement);
  }
  return Reply::json({{"ran", ran}});
}

Reply edit_entities(ManagedPipeline& pipeline, Call& call) {
  const supervisor::Selectors selectors = selectors_of(call);
  const auto patch = [&](Draft& draft) {
    patch_entries(draft, draft.choose(selectors), call.body.at("settings"),
                  variables_of(call.body));
  };
  change_as_read(pipeline, call, patch, emptying_of(call.body));
  return status_reply(pipeline);
}

Reply remove_entities(ManagedPipeline& pipeline, const supervisor::Selectors& selectors,
                      const Call& call) {
  change_as_read(
      pipeline, call, [&](Draft& draft) { remove_entries(draft, selectors); },
      supervisor::Emptying::unconfirmed);
  return status_reply(pipeline);
}

EntityKey entity_in_path(const Draft& draft, const Call& call) {
  EntityKey key{table_named(call.path.at("table")), call.path.at("target")};
  if (key.table.schema.empty()) key.table.schema = draft.systems().source().traits().default_schema;
  if (draft.entities_in({key}).empty()) {
    throw hub::not_found("entity", supervisor::label(key));
  }
  return key;
}

Reply get_entity(ManagedPipeline& pipeline, Call& call) {
  Draft draft = pipeline.stored.draft();
  const EntityKey key = entity_in_path(draft, call);
  Json reply = {{"revision", draft.spec().revision}, {"entry", nullptr}, {"status", nullptr}};
  const auto read = [&](Element& entry) {
    reply["entry"] = supervisor::tree::to_json(entry);
    return true;
  };
  draft.edit_entries([&](Entries& entries) { entries.edit({key}, read); });
  for (const EntityMetrics& one : pipeline.view.metrics().entities) {
    if (EntityKey{one.status.table, one.status.target} != key) continue;
    reply["status"] = Json::parse(entity_text(one));
  }
  return Reply::json(reply);
}

Reply put_entity(ManagedPipeline& pipeline, Call& call) {
  const auto replace = [&](Draft& draft) {
    const EntityKey key = entity_in_path(draft, call);
    Json given = {{"table", nullptr}};
    given.update(call.body.at("entry"));
    given["table"] = supervisor::literal(to_string(key.table));
    given["target"] = key.target;
    const auto write = [&](Element& entry) {
      entry = supervisor::tree::from_json(given);
      return true;
    };
    draft.edit_entries([&](Entries& entries) { entries.edit({key}, write); },
                       variables_of(call.body));
  };
  change_as_read(pipeline, call, replace, emptying_of(call.body));
  return get_entity(pipeline, call);
}

Schema plan_schema() {
  using namespace schema;
  const Schema column = object(
      {{"source", string().or_null(), "Null for a constant."},
       {"source_type", string().or_null()},
       {"name", string()},
       {"type", string()},
       {"nullable", boolean()},
       {"problems", array(problem()), "Those of the warnings and errors that are about it."}});
  return object({{"table", string()},
                 {"target", string()},
                 {"to", string()},
                 {"documents", choice({"whole", "fields"}).or_null(),
                  "How a source's documents arrive. Null where it has rows."},
                 {"exists", boolean(), "Whether the target has that table."},
                 {"key", array(string())},
                 {"columns", array(column)},
                 {"warnings", array(problem())},
                 {"errors", array(problem())},
                 {"ddl", array(string()), "What a start would run on the target."},
                 {"grants", array(string())},
                 {"notes", map(string()), "Such as `document_key`, and why it would `resync`."}})
      .named("Plan");
}

Field entries_field() {
  return {"entities", schema::array(schema::any(), 1, most_entities_named),
          "Entries as a pipeline file has them: a table's name, or its settings."};
}

void add_proposal_routes(const Chapter& chapter) {
  using namespace schema;
  chapter.add_for_pipeline(
      {.id = "preview_entities",
       .method = "POST",
       .path = "/entities/preview",
       .summary = "Propose and validate mappings, with their DDL and document keys; save nothing",
       .role = Role::editor,
       .audited = false,
       .request = object({entries_field(), optional("copy_only", boolean()), variables_field()}),
       .reply = object({{"ok", boolean()},
                        {"entities", array(plan_schema())},
                        {"problems", array(problem()), "Of the source and the targets."},
                        {"warnings", array(problem()), "Likewise."}})},
      preview_entities);
  const Schema group = array(object({{"table", string()}, {"target", string()}}));
  chapter.add_for_pipeline(
      {.id = "list_shared_tables",
       .method = "POST",
       .path = "/entities/shared-tables",
       .summary = "Say which of these entries would go to one target table; save nothing",
       .role = Role::editor,
       .audited = false,
       .request = object({entries_field(), variables_field()}),
       .reply = object({{"groups", array(group), "Preview those of a group in one request."}})},
      list_shared_tables);
  chapter.add_for_pipeline({.id = "create_tables",
                            .method = "POST",
                            .path = "/entities/create-tables",
                            .summary = "Make the target tables that these entries need and lack",
                            .role = Role::editor,
                            .request = object({entries_field(), variables_field()}),
                            .reply = object({{"ran", array(string())}})},
                           create_tables);
}

void add_group_routes(const Chapter& chapter) {
  using namespace schema;
  chapter.add_for_pipeline(
      {.id = "add_entities",
       .method = "POST",
       .path = "/entities",
       .summary = "Check and add entities, which are on hold until they are started",
       .role = Role::editor,
       .query = {revision_field()},
       .request = object({entries_field(),
                          optional("replace", boolean(), "Lets them replace entries that exist."),
                          optional("start", boolean()), confirm_field(), variables_field()}),
       .reply = status_schema()},
      add_entities);
  chapter.add_for_pipeline(
      {.id = "edit_entities",
       .method = "PATCH",
       .path = "/entities",
       .summary = "Change settings of several entities",
       .role = Role::editor,
       .query = {revision_field()},
       .request = object({selectors_field(),
                          {"settings", map(any()), "Merged into each entry. A null removes a key."},
                          confirm_field(),
                          variables_field()}),
       .reply = status_schema()},
      edit_entities);
  chapter.add_for_pipeline({.id = "delete_entities",
                            .method = "POST",
                            .path = "/entities/delete",
                            .summary = "Remove entities; their target tables stay",
                            .role = Role::editor,
                            .query = {revision_field()},
                            .request = object({selectors_field(Presence::required)}),
                            .reply = status_schema()},
                           [](ManagedPipeline& pipeline, Call& call) {
                             return remove_entities(pipeline, selectors_of(call), call);
                           });
}

void add_single_routes(const Chapter& chapter) {
  using namespace schema;
  const std::string path = "/entities/{target}/{table}";
  const Schema detail = object({{"revision", integer(), "The pipeline's."},
                                {"entry", map(any()).or_null(), "Without the pipeline's defaults."},
                                {"status", entity_schema().or_null()}})
                            .named("EntityDetail");
  chapter.add_for_pipeline({.id = "get_entity",
                            .method = "GET",
                            .path = path,
                            .summary = "One entity's settings and status",
                            .role = Role::viewer,
                            .reply = detail},
                           get_entity);
  chapter.add_for_pipeline(
      {.id = "put_entity",
       .method = "PUT",
       .path = path,
       .summary = "Replace its settings; another key, table, filter or columns resync it",
       .role = Role::editor,
       .query = {revision_field()},
       .request = object({{"entry", map(any())}, confirm_field(), variables_field()}),
       .reply = detail},
      put_entity);
  chapter.add_for_pipeline({.id = "delete_entity",
                            .method = "DELETE",
                            .path = path,
                            .summary = "Remove it; its target table stays",
                            .role = Role::editor,
                            .query = {revision_field()},
                            .reply = status_schema()},
                           [](ManagedPipeline& pipeline, Call& call) {
                             const EntityKey key = entity_in_path(pipeline.stored.draft(), call);
                             return remove_entities(pipeline, {key}, call);
                           });
}

}  // namespace

void add_entity_routes(const Chapter& chapter) {
  add_proposal_routes(chapter);
  add_group_routes(chapter);
  add_single_routes(chapter);
}

}  // namespace rowtide::api
