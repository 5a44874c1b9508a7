#include "compat/connect/routes.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "api/routes/chapter.h"
#include "compat/connect/views.h"

namespace rowtide::api::connect {
namespace {

constexpr std::array connector_classes{postgres_connector_class, singlestore_connector_class};

// Adds routes in Connect's dialect.
struct ConnectChapter {
  using Handler = std::function<Reply(const Connectors&, Call&)>;
  using ConnectorHandler = std::function<Reply(const Connectors&, ManagedPipeline&, Call&)>;

  void add(Route route, Handler handle) const {
    route.id.insert(0, "connect_");
    route.tag = "Kafka Connect";
    route.dialect = Dialect::connect;
    const bool has_no_body = route.statuses == std::vector{202} || route.statuses[0] == 204;
    if (!has_no_body) route.reply = schema::any();
    route.home = [all = connectors](const Call& call) {
      const auto pipeline =
          call.path.contains("connector") ? all.find(call.path.at("connector")) : nullptr;
      return pipeline ? pipeline->stored.name() : std::string();
    };
    route.handle = [all = connectors, inner = std::move(handle)](Call& call) {
      return inner(all, call);
    };
    routes.push_back(std::move(route));
  }

  // The route's path is under /connectors/{connector}.
  void add_for_one(Route route, ConnectorHandler handle) const {
    route.path.insert(0, "/connectors/{connector}");
    add(std::move(route), [inner = std::move(handle)](const Connectors& all, Call& call) {
      return inner(all, *all.at(call.path.at("connector")), call);
    });
  }

  void add_view(std::string id, std::string path, std::string summary,
                std::function<Json(ManagedPipeline&, Call&)> view) const {
    add_for_one(
        {.id = std::move(id),
         .method = "GET",
         .path = std::move(path),
         .summary = std::move(summary),
         .role = Role::viewer},
        [inner = std::move(view)](const Connectors&, ManagedPipeline& pipeline, Call& call) {
          return Reply::json(inner(pipeline, call));
        });
  }

  Routes& routes;
  Connectors connectors;
};

Json status_for(ManagedPipeline& pipeline, const Call& call) {
  return status_view(pipeline, call.request.header("host"));
}

Json task_status(ManagedPipeline& pipeline, Call& call) {
  const Json tasks = status_for(pipeline, call).at("tasks");
  if (call.path.at("task") == "0" && !tasks.empty()) return tasks.front();
  throw refusal(404, fmt::format("No status found for task {}-{}", call.path.at("connector"),
                                 call.path.at("task")));
}

Reply list_registered(const Connectors& all, Call& call) {
  const std::set<std::string> parts = call.query.value("expand", std::set<std::string>());
  Json reply = parts.empty() ? Json::array() : Json::object();
  for (const auto& pipeline : all.all()) {
    const std::string name = Registration::of(*pipeline).name;
    if (parts.empty()) reply.push_back(name);
    if (parts.contains("status")) reply[name]["status"] = status_for(*pipeline, call);
    if (parts.contains("info")) reply[name]["info"] = info_view(*pipeline);
  }
  return Reply::json(reply);
}

Reply register_connector(const Connectors& all, Call& call) {
  Registration registration{.name = call.body.at("name"),
                            .properties = properties_in(call.body.at("config"))};
  absl::StripAsciiWhitespace(&registration.name);
  const Json asked = call.body.value("initial_state", Json());
  const std::string state =
      asked.is_null() ? "RUNNING" : absl::AsciiStrToUpper(asked.get<std::string>());
  const auto* known = std::ranges::find(state_names, state);
  if (known == state_names.end()) {
    throw refusal(400, "initial_state must be RUNNING, PAUSED or STOPPED");
  }
  registration.wanted = static_cast<Wanted>(known - state_names.begin());
  call.subject = registration.name;
  return Reply::json(info_view(*all.create(std::move(registration), call.stop)));
}

Reply put_config(const Connectors& all, Call& call) {
  const std::string& name = call.path.at("connector");
  if (const auto pipeline = all.find(name)) {
    all.reconfigure(*pipeline, properties_in(call.body), call.stop);
    return Reply::json(info_view(*pipeline));
  }
  const auto made = all.create({name, properties_in(call.body)}, call.stop);
  return Reply::json(info_view(*made)).with_status(201);
}

// A patch applies to the properties as GET shows them, so that a stored secret is kept on the same
// terms as in a PUT.
Reply patch_config(const Connectors& all, ManagedPipeline& pipeline, Call& call) {
  const ConnectorProperties visible = properties_in(info_view(pipeline).at("config"));
  all.reconfigure(pipeline, properties_in(call.body, visible), call.stop);
  return Reply::json(info_view(pipeline));
}

Reply restart_connector(const Connectors& /*all*/, ManagedPipeline& pipeline, Call& call) {
  const bool only_failed = call.query.value("onlyFailed", false);
  const Json tasks = status_for(pipeline, call).at("tasks");
  if (!only_failed || (!tasks.empty() && tasks.front().at("state") == "FAILED")) {
    pipeline.host.restart(call.stop);
  }
  if (!only_failed && !call.query.value("includeTasks", false)) return Reply::none();
  return Reply::json(status_for(pipeline, call)).with_status(202);
}

Reply validate_config(const Connectors& all, Call& call) {
  const std::string& named = call.path.at("plugin");
  const auto* known = std::ranges::find_if(connector_classes, [&](std::string_view whole) {
    const std::string_view simple = whole.substr(whole.rfind('.') + 1);
    return named == whole || named == simple || named + "Connector" == simple;
  });
  if (known == connector_classes.end()) {
    throw refusal(
        400, "Failed to find any class that implements Connector and which name matches " + named);
  }
  const ConnectorProperties properties =
      properties_in(call.body, {{"connector.class", std::string(*known)}});
  return Reply::json(validation_view(std::string(*known), properties,
                                     all.translation().problems(properties, call.stop)));
}

void add_worker_routes(const ConnectChapter& chapter) {
  chapter.add(
      {.id = "get_worker",
       .method = "GET",
       .path = "/",
       .summary = "The hub's version",
       .role = Role::viewer},
      [](const Connectors&, Call&) {
        return Reply::json(
            {{"version", ROWTIDE_VERSION}, {"commit", "rowtide"}, {"kafka_cluster_id", nullptr}});
      });
  chapter.add(
      {.id = "list_plugins",
       .method = "GET",
       .path = "/connector-plugins",
       .summary = "The connector classes",
       .role = Role::viewer},
      [](const Connectors&, Call&) {
        Json plugins = Json::array();
        for (const std::string_view name : connector_classes) {
          plugins.push_back({{"class", name}, {"type", "source"}, {"version", ROWTIDE_VERSION}});
        }
        return Reply::json(plugins);
      });
  chapter.add({.id = "validate",
               .method = "PUT",
               .path = "/connector-plugins/{plugin}/config/validate",
               .summary = "Check a configuration and its source, and save nothing",
               .role = Role::editor,
               .request = schema::map(schema::any())},
              validate_config);
}

void add_registering_routes(const ConnectChapter& chapter) {
  using namespace schema;
  Schema registration = object({{"name", string(1, 255)},
                                {"config", map(any())},
                                optional("initial_state", string().or_null())});
  registration.items = std::make_shared<Schema>(any());  // Scripts send back what GET gave them.
  chapter.add({.id = "list",
               .method = "GET",
               .path = "/connectors",
               .summary = "The connectors' names, or their status and info",
               .role = Role::viewer,
               .query = {optional("expand", array(string()))}},
              list_registered);
  chapter.add({.id = "create",
               .method = "POST",
               .path = "/connectors",
               .summary = "Register a connector, as a pipeline",
               .role = Role::editor,
               .request = registration,
               .statuses = {201}},
              register_connector);
  chapter.add({.id = "put_config",
               .method = "PUT",
               .path = "/connectors/{connector}/config",
               .summary = "Register a connector, or replace its configuration",
               .role = Role::editor,
               .request = map(any()),
               .statuses = {200, 201}},
              put_config);
  chapter.add_for_one({.id = "patch_config",
                       .method = "PATCH",
                       .path = "/config",
                       .summary = "Change some properties; a null removes one",
                       .role = Role::editor,
                       .request = map(any())},
                      patch_config);
  chapter.add_for_one({.id = "delete",
                       .method = "DELETE",
                       .summary = "Remove it, with its slot and its offsets",
                       .role = Role::editor,
                       .statuses = {204}},
                      [](const Connectors& all, ManagedPipeline& pipeline, Call& call) {
                        all.remove(pipeline, call.stop);
                        return Reply::none();
                      });
}

void add_inspecting_routes(const ConnectChapter& chapter) {
  chapter.add_view("get", "", "Its configuration and tasks",
                   [](ManagedPipeline& pipeline, Call&) { return info_view(pipeline); });
  chapter.add_view(
      "get_config", "/config", "Its configuration, with secrets hidden",
      [](ManagedPipeline& pipeline, Call&) { return info_view(pipeline).at("config"); });
  chapter.add({.id = "get_status",
               .method = "GET",
               .path = "/connectors/{connector}/status",
               .summary = "Its state, and its one task's",
               .role = Role::viewer},
              [](const Connectors& all, Call& call) {
                const std::string& name = call.path.at("connector");
                const auto pipeline = all.find(name);
                if (!pipeline) throw refusal(404, "No status found for connector " + name);
                return Reply::json(status_for(*pipeline, call));
              });
  chapter.add_view("get_tasks", "/tasks", "Its tasks", [](ManagedPipeline& pipeline, Call&) {
    const Json info = info_view(pipeline);
    Json tasks = Json::array();
    for (const Json& id : info.at("tasks"))
      tasks.push_back({{"id", id}, {"config", info.at("config")}});
    return tasks;
  });
  chapter.add_view("get_task_status", "/tasks/{task}/status", "A task's state", task_status);
  chapter.add_view("get_topics", "/topics", "The topics of its tables",
                   [](ManagedPipeline& pipeline, Call& call) -> Json {
                     std::set<std::string> topics;
                     for (const auto& one : pipeline.view.metrics().entities)
                       topics.insert(one.status.to.name);
                     return {{call.path.at("connector"), {{"topics", topics}}}};
                   });
  chapter.add_view("get_offsets", "/offsets", "The latest position that Kafka is known to have",
                   [](ManagedPipeline& pipeline, Call&) { return offsets_view(pipeline); });
}

void add_state_routes(const ConnectChapter& chapter) {
  const auto add_state = [&](const std::string& word, Wanted wanted, int status,
                             const char* summary) {
    chapter.add_for_one({.id = word,
                         .method = "PUT",
                         .path = '/' + word,
                         .summary = summary,
                         .role = Role::operator_,
                         .statuses = {status}},
                        [wanted](const Connectors& all, ManagedPipeline& pipeline, Call& call) {
                          all.set_wanted(pipeline, wanted, call.stop);
                          return Reply::none();
                        });
  };
  add_state("pause", Wanted::paused, 202, "Pause all of its entities");
  add_state("resume", Wanted::running, 202, "Start them where they stopped");
  add_state("stop", Wanted::stopped, 204, "Pause them, and allow changes to its offsets");
  chapter.add_for_one({.id = "restart",
                       .method = "POST",
                       .path = "/restart",
                       .summary = "Connect afresh",
                       .role = Role::operator_,
                       .query = {schema::optional("includeTasks", schema::boolean()),
                                 schema::optional("onlyFailed", schema::boolean())},
                       .statuses = {204, 202}},
                      restart_connector);
  chapter.add_for_one({.id = "restart_task",
                       .method = "POST",
                       .path = "/tasks/{task}/restart",
                       .summary = "The same",
                       .role = Role::operator_,
                       .statuses = {204}},
                      [](const Connectors& all, ManagedPipeline& pipeline, Call& call) {
                        task_status(pipeline, call);
                        return restart_connector(all, pipeline, call);
                      });
  chapter.add_for_one({.id = "reset_topics",
                       .method = "PUT",
                       .path = "/topics/reset",
                       .summary = "Has no effect, since its topics always follow from its tables",
                       .role = Role::operator_,
                       .statuses = {202}},
                      [](const Connectors&, ManagedPipeline&, Call&) { return Reply::none(); });
}

void add_offset_routes(const ConnectChapter& chapter) {
  chapter.add_for_one(
      {.id = "set_offsets",
       .method = "PATCH",
       .path = "/offsets",
       .summary = "Have a stopped connector that has never run go on from Debezium's offsets",
       .role = Role::editor,
       .request = schema::object({{"offsets", schema::array(schema::any(), 1)}})},
      [](const Connectors& all, ManagedPipeline& pipeline, Call& call) {
        all.set_offsets(pipeline, call.body, call.stop);
        return Reply::json(
            {{"message", "The offsets for this connector have been altered successfully"}});
      });
  chapter.add_for_one(
      {.id = "reset_offsets",
       .method = "DELETE",
       .path = "/offsets",
       .summary = "Have a stopped connector begin anew",
       .role = Role::editor},
      [](const Connectors& all, ManagedPipeline& pipeline, Call& call) {
        all.reset_offsets(pipeline, call.stop);
        return Reply::json(
            {{"message", "The offsets for this connector have been reset successfully"}});
      });
}

}  // namespace

void add_routes(Routes& routes, Supervisor& supervisor, const std::string& kafka) {
  const ConnectChapter chapter{routes, {supervisor, kafka}};
  add_worker_routes(chapter);
  add_registering_routes(chapter);
  add_inspecting_routes(chapter);
  add_state_routes(chapter);
  add_offset_routes(chapter);
}

}  // namespace rowtide::api::connect
