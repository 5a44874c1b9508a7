#include <fmt/core.h>

#include <algorithm>

#include "api/routes/fields.h"
#include "api/routes/routes.h"

namespace rowtide::hub {
namespace {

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

Json shown(const Token& token) {
  Json out = token;
  out.erase("digest");
  return out;
}

std::vector<Token> tokens_open_to(const Accounts& accounts, const Caller& caller) {
  std::vector<Token> tokens = accounts.tokens();
  std::erase_if(tokens, [&](const Token& token) {
    if (caller.role == Role::admin) return false;
    // A token stands for itself alone, or a viewer's could revoke the admin's of the same user.
    return caller.token.empty() ? token.user != caller.user : token.id != caller.token;
  });
  std::ranges::stable_sort(tokens, {}, &Token::created);
  return tokens;
}

Reply list_tokens(const Accounts& accounts, const Caller& caller) {
  Json tokens = Json::array();
  for (const Token& token : tokens_open_to(accounts, caller)) tokens.push_back(shown(token));
  return Reply::json({{"tokens", tokens}});
}

Reply create_token(Accounts& accounts, Call& call) {
  // Or a token that has leaked could outlive its own end.
  if (call.caller.session.empty()) {
    throw http::Refusal(403, {.code = "token.needs_session",
                              .summary = "A token cannot make another.",
                              .fix = "Sign in with a password: POST /api/v1/session."});
  }
  Token token{.name = call.body.at("name"),
              .user = call.caller.user,
              .role = role_of(call.body.value("role", to_string(call.caller.role)))};
  if (token.role > call.caller.role) {
    throw http::Refusal(403, {.code = "token.role_too_high",
                              .summary = "A token cannot have a higher role than its user.",
                              .fix = "Choose " + to_string(call.caller.role) + " or lower."});
  }
  if (const int days = call.body.value("days", 0)) token.expires = now() + std::chrono::days(days);
  const std::string secret = accounts.add_token(token);
  call.subject = token.id;
  call.detail = fmt::format("{}, role {}", token.name, to_string(token.role));
  Json reply = shown(token);
  reply["secret"] = secret;
  return Reply::json(reply);
}

Reply revoke_token(Accounts& accounts, Call& call) {
  const std::vector<Token> tokens = tokens_open_to(accounts, call.caller);
  const auto token = std::ranges::find(tokens, call.path.at("token"), &Token::id);
  // The path is not repeated, since it may be the secret, sent in place of the id.
  if (token == tokens.end()) throw not_found("token", "with this id");
  accounts.remove_token(token->id);
  call.detail = fmt::format("{}, of {}", token->name, token->user);
  return Reply::none();
}

}  // namespace

void add_token_routes(Routes& routes, Accounts& accounts) {
  using namespace schema;
  std::vector<Field> with_secret = token_fields();
  with_secret.push_back({"secret", string(), "For `Authorization: Bearer`. Shown only this once."});
  routes.push_back({.id = "list_tokens",
                    .method = "GET",
                    .path = "/api/v1/tokens",
                    .tag = "Users",
                    .summary = "List one's own API tokens. An admin sees everyone's",
                    .role = Role::viewer,
                    .reply = object({{"tokens", array(object(token_fields()).named("Token"))}}),
                    .handle = [&](Call& call) { return list_tokens(accounts, call.caller); }});
  routes.push_back(
      {.id = "create_token",
       .method = "POST",
       .path = "/api/v1/tokens",
       .tag = "Users",
       .summary = "Make an API token. It takes a session, not another token",
       .role = Role::viewer,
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
                    .role = Role::viewer,
                    .statuses = {204},
                    .handle = [&](Call& call) { return revoke_token(accounts, call); }});
}

}  // namespace rowtide::hub
