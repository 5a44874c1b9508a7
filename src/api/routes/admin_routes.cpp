#include "api/routes/fields.h"
#include "api/routes/routes.h"
#include "hub/auth/audit_log.h"
#include "hub/pipelines/allowances.h"

namespace rowtide::api {
namespace {

Schema audit_entry_schema() {
  using namespace schema;
  return object({{"id", count(), "Rises with time."},
                 {"time", time()},
                 {"user", string()},
                 {"token", string(), "The id of the API token that was used, if any."},
                 {"address", string(), "The client's."},
                 {"action", string(), "The operation's id, `failed_sign_in` or `setup_link`."},
                 {"subject", string(), "What it was done to."},
                 {"detail", string()}})
      .named("AuditEntry");
}

Schema activity_schema() {
  Schema activity = audit_entry_schema().named("Activity");
  std::erase_if(activity.fields, [](const Field& field) {
    return field.name == "token" || field.name == "address";
  });
  return activity;
}

Schema allowances_schema() {
  using namespace schema;
  const Schema variable = matching(R"(^([A-Za-z_][A-Za-z0-9_]*\*?|\*)$)",
                                   "be a variable's name, such as SHOP_PASSWORD, or the start of "
                                   "one and a star, such as SHOP_*");
  const Schema folder = matching("^/.*$", "be a path that starts with /, such as /etc/rowtide");
  return object({optional("variables", array(variable, 0, 1000),
                          "Names for ${NAME}. `SHOP_*` is all that start so."),
                 optional("folders", array(folder, 0, 1000),
                          "Absolute paths of folders whose files may be read."),
                 optional("programs", boolean(), "Whether a pipeline may run a program."),
                 optional("hub_identity", boolean(),
                          "Whether a pipeline may log in as the hub itself: by its cloud role, its "
                          "password files or a Unix socket."),
                 revision_in_settings()})
      .named("Allowances");
}

Reply set_allowances(hub::HubStore& store, Call& call) {
  const hub::Allowances allowances = call.body;
  store.transaction([&] {
    require_revision(call, hub::load_allowances(store), "settings", "the allowances");
    hub::save_allowances(store, allowances);
  });
  const Json saved = with_revision(allowances);
  call.detail = hub::to_line(saved);
  return Reply::json(saved);
}

}  // namespace

void add_admin_routes(Routes& routes, hub::HubStore& store) {
  using namespace schema;
  std::vector<Field> audit_query = LogPage::fields();
  audit_query.push_back(optional("search", string(0, 200),
                                 "Only the entries that have all of these words, in any case."));
  routes.push_back(
      {.id = "list_audit",
       .method = "GET",
       .path = "/api/v1/audit",
       .tag = "Hub",
       .summary = "Who changed what, the newest first",
       .role = hub::Role::admin,
       .query = audit_query,
       .reply = object({{"entries", array(audit_entry_schema())}}),
       .handle = [&](Call& call) {
         const LogPage page(call.query);
         const std::string search = call.query.value("search", "");
         return Reply::json({{"entries", hub::read_audit(store, page.before, page.limit, search)}});
       }});
  routes.push_back(
      {.id = "list_activity",
       .method = "GET",
       .path = "/api/v1/activity",
       .tag = "Hub",
       .summary = "Who changed, started, paused or verified a pipeline, the newest first",
       .role = hub::Role::viewer,
       .query = {{"pipeline", string(1)},
                 optional("limit", integer(1, 1000), "The default is 100.")},
       .reply = object({{"entries", array(activity_schema())}}),
       .handle = [&](Call& call) {
         const std::string pipeline = call.query.at("pipeline");
         return Reply::json(
             {{"entries", hub::read_activity(store, pipeline, LogPage(call.query).limit)}});
       }});
  routes.push_back(
      {.id = "get_allowances",
       .method = "GET",
       .path = "/api/v1/settings/allowances",
       .tag = "Hub",
       .summary = "What pipelines may use of the hub's machine",
       .role = hub::Role::editor,
       .reply = allowances_schema(),
       .handle = [&](Call&) { return Reply::json(with_revision(hub::load_allowances(store))); }});
  routes.push_back({.id = "set_allowances",
                    .method = "PUT",
                    .path = "/api/v1/settings/allowances",
                    .tag = "Hub",
                    .summary = "Say what pipelines may use. What is left out is not allowed",
                    .role = hub::Role::admin,
                    .query = {revision_in_query()},
                    .request = allowances_schema(),
                    .reply = allowances_schema(),
                    .handle = [&](Call& call) { return set_allowances(store, call); }});
}

}  // namespace rowtide::api
