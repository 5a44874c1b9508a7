#include <array>
#include <limits>
#include <optional>
#include <vector>

#include "api/routes/check_views.h"
#include "api/routes/inputs.h"
#include "base/random_id.h"
#include "config/specs.h"
#include "hub/pipelines/namesakes.h"
#include "hub/pipelines/reports.h"
#include "hub/pipelines/tree.h"

namespace rowtide::api {
namespace {

namespace tree = supervisor::tree;

// Each is in the order of its enum in SettingSpec.
constexpr std::array setting_types{"text",    "path", "choice",   "boolean",
                                   "integer", "size", "duration", "list"};
constexpr std::array section_names{"base", "advanced", "security"};
constexpr std::array holds_names{"anything", "certificate", "private_key", "columns",
                                 "key_columns"};

Schema settings_schema() {
  using namespace schema;
  return array(
      object({{"name", string(), "A dot nests it."},
              {"type", choice({setting_types.begin(), setting_types.end()}),
               "A `path` also takes the file's PEM text."},
              {"label", string()},
              {"section", choice({section_names.begin(), section_names.end()})},
              {"holds", choice({holds_names.begin(), holds_names.end()}),
               "A kind of file, or names of target columns."},
              {"help", string()},
              {"default", string().or_null()},
              {"choices", array(string())},
              {"min", count().or_null(), "In bytes for a size, and milliseconds for a duration."},
              {"max", count().or_null()},
              {"secret", boolean()},
              {"needs", choice({"programs", "hub_identity"}).or_null(), "The allowance it needs."}})
          .named("Setting"));
}

Json settings_view(std::span<const SettingSpec> specs) {
  const std::array<Json, 3> allowances{Json(), "hub_identity", "programs"};
  const auto bound = [](std::int64_t value) {
    const bool is_set = value > 0 && value < std::numeric_limits<std::int64_t>::max();
    return is_set ? Json(std::to_string(value)) : Json();
  };
  Json list = Json::array();
  for (const SettingSpec& spec : specs) {
    list.push_back({{"name", spec.name},
                    {"type", setting_types.at(static_cast<std::size_t>(spec.type))},
                    {"label", label_of(spec)},
                    {"section", section_names.at(static_cast<std::size_t>(spec.section))},
                    {"holds", holds_names.at(static_cast<std::size_t>(spec.holds))},
                    {"help", spec.help},
                    {"default", spec.default_value.empty() ? Json() : Json(spec.default_value)},
                    {"choices", spec.choices},
                    {"min", bound(spec.min)},
                    {"max", bound(spec.max)},
                    {"secret", spec.secret},
                    {"needs", allowances.at(static_cast<std::size_t>(spec.reach))}});
  }
  return list;
}

Reply list_connectors(Supervisor& all, Call& /*call*/) {
  Json connectors = Json::array();
  for (const Connector& one : all.policy().own.connectors) {
    connectors.push_back(
        {{"name", one.name},
         {"title", one.title},
         {"schemes", one.schemes},
         {"port", one.profile.usual_port},
         {"database_word", one.profile.database_word},
         {"table_word", one.profile.table_word},
         {"column_types", one.profile.column_types},
         {"source", one.make_source != nullptr ? settings_view(one.source_settings) : Json()},
         {"target", one.make_target != nullptr ? settings_view(one.target_settings) : Json()},
         {"entity", settings_view(one.table_settings)}});
  }
  return Reply::json({{"connectors", connectors},
                      {"common",
                       {{"pipeline", settings_view(pipeline_settings())},
                        {"connection", settings_view(endpoint_settings())},
                        {"target", settings_view(common_target_settings())},
                        {"entity", settings_view(entity_settings())},
                        {"column", settings_view(column_settings())}}}});
}

Reply list_connections(ManagedPipeline& pipeline, Call& /*call*/) {
  const supervisor::Loaded loaded = pipeline.stored.connections();
  const Systems systems(loaded.config);
  Json targets = Json::array();
  for (const TargetConfig& config : loaded.config.targets) {
    Target& target = systems.target(config.name);
    const bool takes_events = target.events() != nullptr;
    targets.push_back({{"name", config.name},
                       {"connector", config.connector->name},
                       {"takes_events", takes_events},
                       {"has_bulk_writes", target.traits().has_bulk_writes},
                       {"may_empty", config.allow_emptying && !takes_events}});
  }
  return Reply::json({{"source", {{"connector", loaded.config.source.connector->name}}},
                      {"targets", targets},
                      {"follows", loaded.config.follows}});
}

void add_connections_route(const Chapter& chapter) {
  using namespace schema;
  const Schema target =
      object({{"name", string()},
              {"connector", string()},
              {"takes_events", boolean(), "It keeps no tables, but gets every change in order."},
              {"has_bulk_writes", boolean(), "If not, the write method makes no difference."},
              {"may_empty", boolean()}});
  chapter.add_for_pipeline(
      {.id = "list_connections",
       .method = "GET",
       .path = "/connections",
       .summary = "The kind of its source and of each target, and what a target supports",
       .role = Role::viewer,
       .reply = object({{"source", object({{"connector", string()}})},
                        {"targets", array(target.named("TargetAbilities"))},
                        {"follows", boolean(), "False if it only copies."}})},
      list_connections);
}

std::vector<Check> check_source(const PipelineConfig& config, bool has_run, const Call& call) {
  const auto source = config.source.connector->make_source({config.source.endpoint, config.name});
  std::vector<Check> checks = source->check_connection(call.stop);
  if (!problems_with(Check::Outcome::failed, checks).empty()) return checks;
  const SourceNeeds needs{.follows_changes = !call.body.value("copy_only", false),
                          .owns_log_reader = has_run};
  std::ranges::move(source->check(needs, call.stop), std::back_inserter(checks));
  return checks;
}

// It comes before the source's own checks, which would advise dropping another pipeline's slot.
void require_unshared_source(const Supervisor& all, const PipelineConfig& config) {
  std::vector<supervisor::PipelineSpec> specs;
  for (const auto& pipeline : all.all()) specs.push_back(*pipeline->stored.spec());
  const auto known = all.find(config.name);
  const std::optional<Draft> saved = known ? known->stored.draft_if_loadable() : std::nullopt;
  supervisor::require_own_objects(saved ? &saved->config() : nullptr, config, specs, all.policy());
}

Reply test_connection(Supervisor& all, Call& call) {
  const bool is_source = call.body.at("role") == "source";
  const std::string subject = is_source ? "source" : call.body.value("target", "target");
  const std::string name = call.body.value("pipeline", "test_" + random_id().substr(0, 8));
  supervisor::Submission submission{tree::map(), variables_of(call.body)};
  tree::put(submission.document, "name", tree::scalar(name));
  tree::put(submission.document, is_source ? subject : "targets." + subject,
            tree::from_json(call.body.at("connection")));

  const auto known = all.find(name);
  const supervisor::LoadPolicy policy = all.policy();
  const supervisor::Definition definition = define(
      std::move(submission), known ? known->stored.spec()->definition : supervisor::Definition(),
      policy, supervisor::read_connections);
  const supervisor::Loaded loaded =
      policy.load(with_secrets(definition, policy.own.connectors), supervisor::read_connections);
  const PipelineConfig& config = loaded.config;
  const Endpoint& endpoint = is_source ? config.source.endpoint : config.targets.front().endpoint;
  call.detail = to_string(endpoint);
  if (is_source) require_unshared_source(all, config);

  Json checks = Json::array();
  supervisor::add_checks(
      checks, subject,
      is_source ? check_source(config, known && known->stored.state().store().pipeline(), call)
                : config.targets.front()
                      .connector->make_target({endpoint, config.name})
                      ->check_connection(call.stop));
  return Reply::json(checks_view(std::move(checks)));
}

}  // namespace

void add_connector_routes(const Chapter& chapter) {
  using namespace schema;
  const Schema connector =
      object({{"name", string()},
              {"title", string()},
              {"schemes", array(string())},
              {"port", integer(), "The usual one."},
              {"database_word", string(), "For the URL's path. Empty where it has none."},
              {"table_word", string(), "Such as `collection` or `topic`."},
              {"column_types", array(string()), "Some that a column's `type` can name."},
              {"source", settings_schema().or_null(), "Null if it cannot be a source."},
              {"target", settings_schema().or_null(), "Null if it cannot be a target."},
              {"entity", settings_schema(), "What an entity can say about its table there."}});
  const Schema common = object({{"pipeline", settings_schema()},
                                {"connection", settings_schema()},
                                {"target", settings_schema()},
                                {"entity", settings_schema()},
                                {"column", settings_schema()}});
  chapter.add({.id = "list_connectors",
               .method = "GET",
               .path = "/connectors",
               .summary = "The kinds of system, and every setting",
               .role = Role::viewer,
               .reply = object({{"connectors", array(connector.named("Connector"))},
                                {"common", common, "The settings that belong to no connector."}})},
              list_connectors);

  const Schema name = short_name();
  chapter.add(
      {.id = "test_connection",
       .method = "POST",
       .path = "/connections/test",
       .summary = "Check a source or a target, and save nothing",
       .role = Role::editor,
       .request = object(
           {{"role", choice({"source", "target"})},
            {"connection", any(), "A URL, or the long form, as in a pipeline file."},
            optional("pipeline", name, "The one that it is for, whose stored secrets it may name."),
            optional("target", name, "Its name in that pipeline."),
            optional("copy_only", boolean(), "Leaves out what only following changes needs."),
            variables_field()}),
       .reply = checks_schema()},
      test_connection);
  add_connections_route(chapter);
}

}  // namespace rowtide::api
