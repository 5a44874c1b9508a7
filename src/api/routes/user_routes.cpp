#include <fmt/core.h>

#include <algorithm>

#include "api/routes/fields.h"
#include "api/routes/routes.h"

namespace rowtide::api {
namespace {

Schema user_schema() {
  using namespace schema;
  return object({{"name", string()},
                 {"role", role_schema()},
                 {"created", time()},
                 revision_in_reply()})
      .named("User");
}

Json without_secrets(const hub::User& user) {
  return {
      {"name", user.name}, {"role", to_string(user.role)}, {"created", hub::to_text(user.created)}};
}

Json user_view(const hub::User& user) { return with_revision(without_secrets(user)); }

Reply list_users(const hub::Accounts& accounts) {
  Json users = Json::array();
  for (const hub::User& user : accounts.users()) users.push_back(user_view(user));
  return Reply::json({{"users", users}});
}

Reply create_user(hub::Accounts& accounts, Call& call) {
  const hub::User user = accounts.add_user(call.body.at("name"), hub::role_of(call.body.at("role")),
                                           call.body.at("password").get<std::string>());
  call.subject = user.name;
  call.detail = "role " + to_string(user.role);
  return Reply::json(user_view(user));
}

Reply change_user(hub::Accounts& accounts, Call& call) {
  std::optional<hub::Role> role;
  std::optional<std::string> password;
  if (call.body.contains("role")) role = hub::role_of(call.body.at("role"));
  if (call.body.contains("password")) password = call.body.at("password").get<std::string>();
  const auto check = [&](const hub::User& before) {
    require_revision(call, without_secrets(before), "user", before.name);
  };
  const hub::User user = accounts.change_user(call.path.at("user"), role, password, check);
  call.detail = "role " + to_string(user.role) + (password ? ", new password" : "");
  return Reply::json(user_view(user));
}

std::vector<Field> token_fields() {
  using namespace schema;
  return {{"id", string()},
          {"name", string()},
          {"user", string()},
          {"role", role_schema(), "It never counts for more than its user's."},
          {"created", time()},
          {"expires", time().or_null()},
          {"last_used", time().or_null(), "To within ten minutes."}};
}

Json token_view(const hub::Token& token) {
  Json out = token;
  out.erase("digest");
  return out;
}

std::vector<hub::Token> tokens_open_to(const hub::Accounts& accounts, const hub::Caller& caller) {
  std::vector<hub::Token> tokens = accounts.tokens();
  std::erase_if(tokens, [&](const hub::Token& token) {
    if (caller.role == hub::Role::admin) return false;
    // A token sees only itself. Otherwise a token with a low role could revoke its user's others.
    return caller.token.empty() ? token.user != caller.user : token.id != caller.token;
  });
  std::ranges::stable_sort(tokens, {}, &hub::Token::created);
  return tokens;
}

Reply list_tokens(const hub::Accounts& accounts, const hub::Caller& caller) {
  Json tokens = Json::array();
  for (const hub::Token& token : tokens_open_to(accounts, caller))
    tokens.push_back(token_view(token));
  return Reply::json({{"tokens", tokens}});
}

Reply create_token(hub::Accounts& accounts, Call& call) {
  // Otherwise a leaked token could make a successor that outlives its revocation.
  if (call.caller.session.empty()) {
    throw http::Refusal(403, {.code = "token.needs_session",
                              .summary = "A token cannot make another.",
                              .fix = "Sign in with a password: POST /api/v1/session."});
  }
  hub::Token token{.name = call.body.at("name"),
                   .user = call.caller.user,
                   .role = hub::role_of(call.body.value("role", to_string(call.caller.role)))};
  if (token.role > call.caller.role) {
    throw http::Refusal(403, {.code = "token.role_too_high",
                              .summary = "A token cannot have a higher role than its user.",
                              .fix = "Choose " + to_string(call.caller.role) + " or lower."});
  }
  if (const int days = call.body.value("days", 0))
    token.expires = hub::now() + std::chrono::days(days);
  const std::string secret = accounts.add_token(token);
  call.subject = token.id;
  call.detail = fmt::format("{}, role {}", token.name, to_string(token.role));
  Json reply = token_view(token);
  reply["secret"] = secret;
  return Reply::json(reply);
}

Reply revoke_token(hub::Accounts& accounts, Call& call) {
  const std::vector<hub::Token> tokens = tokens_open_to(accounts, call.caller);
  const auto token = std::ranges::find(tokens, call.path.at("token"), &hub::Token::id);
  // The path is not repeated, since it may be the secret, sent in place of the id.
  if (token == tokens.end()) throw hub::not_found("token", "with this id");
  accounts.remove_token(token->id);
  call.detail = fmt::format("{}, of {}", token->name, token->user);
  return Reply::none();
}

}  // namespace

void add_user_routes(Routes& routes, hub::Accounts& accounts) {
  using namespace schema;
  routes.push_back({.id = "list_users",
                    .method = "GET",
                    .path = "/api/v1/users",
                    .tag = "Users",
                    .summary = "List the users",
                    .role = hub::Role::admin,
                    .reply = object({{"users", array(user_schema())}}),
                    .handle = [&](Call&) { return list_users(accounts); }});
  routes.push_back(
      {.id = "create_user",
       .method = "POST",
       .path = "/api/v1/users",
       .tag = "Users",
       .summary = "Add a user",
       .role = hub::Role::admin,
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
       .role = hub::Role::admin,
       .query = {revision_in_query()},
       .request = object({optional("role", role_schema()), new_password_field(Presence::optional)}),
       .reply = user_schema(),
       .handle = [&](Call& call) { return change_user(accounts, call); }});
  routes.push_back({.id = "delete_user",
                    .method = "DELETE",
                    .path = "/api/v1/users/{user}",
                    .tag = "Users",
                    .summary = "Remove a user, with the user's sessions and tokens",
                    .role = hub::Role::admin,
                    .statuses = {204},
                    .handle = [&](Call& call) {
                      accounts.remove_user(call.path.at("user"));
                      return Reply::none();
                    }});
}

void add_token_routes(Routes& routes, hub::Accounts& accounts) {
  using namespace schema;
  std::vector<Field> with_secret = token_fields();
  with_secret.push_back({"secret", string(), "For `Authorization: Bearer`. Shown only this once."});
  routes.push_back({.id = "list_tokens",
                    .method = "GET",
                    .path = "/api/v1/tokens",
                    .tag = "Users",
                    .summary = "List one's own API tokens. An admin sees everyone's",
                    .role = hub::Role::viewer,
                    .reply = object({{"tokens", array(object(token_fields()).named("Token"))}}),
                    .handle = [&](Call& call) { return list_tokens(accounts, call.caller); }});
  routes.push_back(
      {.id = "create_token",
       .method = "POST",
       .path = "/api/v1/tokens",
       .tag = "Users",
       .summary = "Make an API token. It takes a session, not another token",
       .role = hub::Role::viewer,
       .request =
           object({{"name", string(1, 100), "What it is for."},
                   optional("role", role_schema(), "The default is the user's."),
                   optional("days", integer(1, 3650), "Its lifetime. The default is no end.")}),
       .statuses = {201},
       .reply = object(with_secret).named("NewToken"),
       .handle = [&](Call& call) { return create_token(accounts, call); }});
  routes.push_back({.id = "revoke_token",
                    .method = "DELETE",
                    .path = "/api/v1/tokens/{token}",
                    .tag = "Users",
                    .summary = "Revoke one of one's own tokens, by its id. An admin may revoke any",
                    .role = hub::Role::viewer,
                    .statuses = {204},
                    .handle = [&](Call& call) { return revoke_token(accounts, call); }});
}

}  // namespace rowtide::api
