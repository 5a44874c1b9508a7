#include "api/routes/fields.h"
#include "api/routes/routes.h"
#include "api/server/revision.h"

namespace rowtide::hub {
namespace {

Schema user_schema() {
  using namespace schema;
  return object({{"name", string()},
                 {"role", role_schema()},
                 {"created", time()},
                 revision_in_reply()})
      .named("User");
}

Json without_secrets(const User& user) {
  return {{"name", user.name}, {"role", to_string(user.role)}, {"created", to_text(user.created)}};
}

Json shown(const User& user) { return with_revision(without_secrets(user)); }

Reply list_users(const Accounts& accounts) {
  Json users = Json::array();
  for (const User& user : accounts.users()) users.push_back(shown(user));
  return Reply::json({{"users", users}});
}

Reply create_user(Accounts& accounts, Call& call) {
  const User user = accounts.add_user(call.body.at("name"), role_of(call.body.at("role")),
                                      call.body.at("password").get<std::string>());
  call.subject = user.name;
  call.detail = "role " + to_string(user.role);
  return Reply::json(shown(user));
}

Reply change_user(Accounts& accounts, Call& call) {
  std::optional<Role> role;
  std::optional<std::string> password;
  if (call.body.contains("role")) role = role_of(call.body.at("role"));
  if (call.body.contains("password")) password = call.body.at("password").get<std::string>();
  const auto check = [&](const User& before) {
    require_revision(call, without_secrets(before), "user", before.name);
  };
  const User user = accounts.change_user(call.path.at("user"), role, password, check);
  call.detail = "role " + to_string(user.role) + (password ? ", new password" : "");
  return Reply::json(shown(user));
}

}  // namespace

void add_user_routes(Routes& routes, Accounts& accounts) {
  using namespace schema;
  routes.push_back({.id = "list_users",
                    .method = "GET",
                    .path = "/api/v1/users",
                    .tag = "Users",
                    .summary = "List the users",
                    .role = Role::admin,
                    .reply = object({{"users", array(user_schema())}}),
                    .handle = [&](Call&) { return list_users(accounts); }});
  routes.push_back(
      {.id = "create_user",
       .method = "POST",
       .path = "/api/v1/users",
       .tag = "Users",
       .summary = "Add a user",
       .role = Role::admin,
       .request = object({user_name_field(), {"role", role_schema()}, new_password_field()}),
       .statuses = {201},
       .reply = user_schema(),
       .handle = [&](Call& call) { return create_user(accounts, call); }});
  routes.push_back(
      {.id = "change_user",
       .method = "PATCH",
       .path = "/api/v1/users/{user}",
       .tag = "Users",
       .summary = "Change a user's role or password. A new password ends the user's sessions",
       .role = Role::admin,
       .query = {revision_in_query()},
       .request = object({optional("role", role_schema()), new_password_field(Presence::optional)}),
       .reply = user_schema(),
       .handle = [&](Call& call) { return change_user(accounts, call); }});
  routes.push_back({.id = "delete_user",
                    .method = "DELETE",
                    .path = "/api/v1/users/{user}",
                    .tag = "Users",
                    .summary = "Remove a user, with the user's sessions and tokens",
                    .role = Role::admin,
                    .statuses = {204},
                    .handle = [&](Call& call) {
                      accounts.remove_user(call.path.at("user"));
                      return Reply::none();
                    }});
}

}  // namespace rowtide::hub
