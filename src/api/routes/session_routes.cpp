#include <fmt/core.h>

#include "api/routes/fields.h"
#include "api/routes/routes.h"
#include "hub/auth/secrets.h"
#include "hub/errors.h"

namespace rowtide::api {
namespace {

Schema session_schema() {
  using namespace schema;
  return object({{"user", string()},
                 {"role", role_schema()},
                 {"csrf_token", string().or_null(),
                  "To send as X-CSRF-Token with all but GET. Null for an API token."},
                 {"expires", time().or_null(), "Null for an API token."}})
      .named("Session");
}

Reply session_reply(const hub::Accounts& accounts, const hub::Caller& caller) {
  const std::optional<hub::UserSession> session = accounts.find_session(caller.session);
  return Reply::json({{"user", caller.user},
                      {"role", to_string(caller.role)},
                      {"csrf_token", session ? Json(session->csrf_token) : Json()},
                      {"expires", session ? Json(hub::to_text(session->expires)) : Json()}});
}

Reply with_cookie(Reply reply, const Call& call, std::string_view secret) {
  const bool is_https = call.request.secure || call.request.header("x-forwarded-proto") == "https";
  const std::chrono::seconds age =
      secret.empty() ? std::chrono::hours() : hub::Accounts::session_lifetime;
  return std::move(reply).with_header(
      "Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}",
                                session_cookie, secret, age.count(), is_https ? "; Secure" : ""));
}

Reply start_session(hub::Accounts& accounts, const hub::User& user, Call& call) {
  const std::string secret = accounts.open_session(user.name);
  call.caller = {.user = user.name, .role = user.role, .session = hub::digest(secret)};
  return with_cookie(session_reply(accounts, call.caller), call, secret);
}

std::string text_at(const Call& call, const char* key) { return call.body.at(key); }

void add_setup_routes(Routes& routes, hub::SignIn& sign_in) {
  using namespace schema;
  routes.push_back({.id = "get_setup",
                    .method = "GET",
                    .path = "/api/v1/setup",
                    .tag = "Sign-in",
                    .summary = "Whether the hub lacks an admin, as a new or a restored one does",
                    .role = hub::Role::anyone,
                    .reply = object({{"needed", boolean()}}),
                    .handle = [&](Call&) {
                      return Reply::json({{"needed", sign_in.accounts().lacks_an_admin()}});
                    }});
  routes.push_back(
      {.id = "set_up",
       .method = "POST",
       .path = "/api/v1/setup",
       .tag = "Sign-in",
       .summary = "Use a set-up link to become an admin, and sign in",
       .role = hub::Role::anyone,
       .request = object({{"secret", string(1, 256), "What follows the # of the set-up link."},
                          user_name_field(),
                          new_password_field()}),
       .statuses = {201},
       .reply = session_schema(),
       .handle = [&](Call& call) {
         const hub::User user = sign_in.accounts().redeem_setup_secret(
             text_at(call, "secret"), text_at(call, "name"), text_at(call, "password"));
         sign_in.forgive(user.name);
         return start_session(sign_in.accounts(), user, call);
       }});
}

void add_link_routes(Routes& routes, hub::SignIn& sign_in) {
  using namespace schema;
  const Schema link = object({{"secret", string(1, 256), "What follows the # of /sign-in#."}});
  routes.push_back(
      {.id = "create_sign_in_link",
       .method = "POST",
       .path = "/api/v1/session/link",
       .tag = "Sign-in",
       .summary = "Make a link that signs the caller in once, within an hour. It takes a session",
       .role = hub::Role::viewer,
       .statuses = {201},
       .reply = link,
       .home = at_keeper,
       .handle = [&](Call& call) {
         return Reply::json({{"secret", sign_in.issue_link(call.caller)}});
       }});
  routes.push_back({.id = "sign_in_by_link",
                    .method = "POST",
                    .path = "/api/v1/session/from-link",
                    .tag = "Sign-in",
                    .summary = "Use such a link, and get a session's cookie",
                    .role = hub::Role::anyone,
                    .request = link,
                    .statuses = {201},
                    .reply = session_schema(),
                    .home = at_keeper,
                    .handle = [&](Call& call) {
                      const hub::User user = sign_in.redeem_link(text_at(call, "secret"));
                      return start_session(sign_in.accounts(), user, call);
                    }});
}

Reply change_own_password(hub::SignIn& sign_in, Call& call) {
  try {
    sign_in.check_password(call.caller.user, text_at(call, "current"), call.request.peer);
  } catch (const hub::Unauthenticated& wrong) {
    throw hub::Forbidden(wrong.problem());  // 401 would tell the client that its session has ended.
  }
  const hub::User user =
      sign_in.accounts().change_user(call.caller.user, std::nullopt, text_at(call, "password"));
  return start_session(sign_in.accounts(), user, call);
}

}  // namespace

void add_session_routes(Routes& routes, hub::SignIn& sign_in) {
  using namespace schema;
  add_setup_routes(routes, sign_in);
  add_link_routes(routes, sign_in);
  routes.push_back({.id = "sign_in",
                    .method = "POST",
                    .path = "/api/v1/session",
                    .tag = "Sign-in",
                    .summary = "Sign in, and get a session's cookie",
                    .role = hub::Role::anyone,
                    .request = object({{"name", string(1, 128)}, {"password", string(1, 1024)}}),
                    .statuses = {201},
                    .reply = session_schema(),
                    .handle = [&](Call& call) {
                      const hub::User user = sign_in.check_password(
                          text_at(call, "name"), text_at(call, "password"), call.request.peer);
                      return start_session(sign_in.accounts(), user, call);
                    }});
  routes.push_back(
      {.id = "get_session",
       .method = "GET",
       .path = "/api/v1/session",
       .tag = "Sign-in",
       .summary = "Who the caller is",
       .role = hub::Role::viewer,
       .reply = session_schema(),
       .handle = [&](Call& call) { return session_reply(sign_in.accounts(), call.caller); }});
  routes.push_back({.id = "sign_out",
                    .method = "DELETE",
                    .path = "/api/v1/session",
                    .tag = "Sign-in",
                    .summary = "End the session",
                    .role = hub::Role::viewer,
                    .statuses = {204},
                    .handle = [&](Call& call) {
                      sign_in.accounts().close_session(call.caller.session);
                      return with_cookie(Reply::none(), call, "");
                    }});
  routes.push_back(
      {.id = "change_password",
       .method = "PUT",
       .path = "/api/v1/session/password",
       .tag = "Sign-in",
       .summary = "Change one's own password, and swap all one's sessions for a new one",
       .role = hub::Role::viewer,
       .request = object({{"current", string(1, 1024)}, new_password_field()}),
       .reply = session_schema(),
       .handle = [&](Call& call) { return change_own_password(sign_in, call); }});
}

}  // namespace rowtide::api
