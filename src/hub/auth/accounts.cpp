#include "hub/auth/accounts.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "hub/auth/secrets.h"
#include "hub/errors.h"

namespace rowtide::hub {
namespace {

Json text_or_null(const std::optional<Time>& time) { return time ? Json(to_text(*time)) : Json(); }

std::optional<Time> time_if_any(const Json& text) {
  return text.is_null() ? std::nullopt : std::optional(time_of(text));
}

// A token's secret starts with its id, so that one that has leaked can be found and revoked.
constexpr std::size_t token_id_size = 12;

}  // namespace

Role role_of(const Json& name) {
  const auto* found = std::ranges::find(role_names, name.get<std::string>());
  return found == role_names.end() ? Role::anyone : static_cast<Role>(found - role_names.begin());
}

void to_json(Json& out, const User& user) {
  out = {{"name", user.name},
         {"role", to_string(user.role)},
         {"password_hash", user.password_hash},
         {"created", to_text(user.created)}};
}

void from_json(const Json& in, User& user) {
  user = {in.at("name"), role_of(in.at("role")), in.at("password_hash"), time_of(in.at("created"))};
}

void to_json(Json& out, const UserSession& session) {
  out = {{"user", session.user},
         {"csrf_token", session.csrf_token},
         {"expires", to_text(session.expires)}};
}

void from_json(const Json& in, UserSession& session) {
  session = {in.at("user"), in.at("csrf_token"), time_of(in.at("expires"))};
}

void to_json(Json& out, const Token& token) {
  out = {{"id", token.id},
         {"name", token.name},
         {"user", token.user},
         {"role", to_string(token.role)},
         {"digest", token.digest},
         {"created", to_text(token.created)},
         {"expires", text_or_null(token.expires)},
         {"last_used", text_or_null(token.last_used)}};
}

void from_json(const Json& in, Token& token) {
  token = {.id = in.at("id"),
           .name = in.at("name"),
           .user = in.at("user"),
           .role = role_of(in.at("role")),
           .digest = in.at("digest"),
           .created = time_of(in.at("created")),
           .expires = time_if_any(in.at("expires")),
           .last_used = time_if_any(in.at("last_used"))};
}

Accounts::Accounts(HubStore& store) : store_(store) { start_sodium(); }

std::string Accounts::issue_setup_secret() {
  std::string secret = new_secret();
  settings_.put("setup",
                {{"digest", digest(secret)}, {"expires", to_text(now() + setup_lifetime)}});
  return secret;
}

User Accounts::redeem_setup_secret(std::string_view secret, const std::string& name,
                                   std::string_view password) {
  const auto require_valid = [&] {
    const std::optional<Json> issued = settings_.find("setup");
    if (issued && issued->at("digest") == digest(secret) &&
        now() < time_of(issued->at("expires"))) {
      return;
    }
    throw Forbidden({.code = "setup.bad_link",
                     .summary = "This set-up link has been used, has expired or is wrong.",
                     .fix = "Run `rowtide setup-link` on the hub's machine for another."});
  };
  require_valid();  // Before the costly hash.
  User user{absl::AsciiStrToLower(name), Role::admin, hash_password(password), now()};
  store_.transaction([&] {
    require_valid();
    settings_.remove("setup");
    close_sessions(user.name);
    // The old tokens were made for another role, or by someone who had taken over the account.
    tokens_.remove_if([&](const Token& token) { return token.user == user.name; });
    users_.put(user.name, user);
  });
  return user;
}

std::optional<User> Accounts::find_user(const std::string& name) const {
  return users_.find(absl::AsciiStrToLower(name));
}

User Accounts::add_user(const std::string& name, Role role, std::string_view password) {
  User user{absl::AsciiStrToLower(name), role, hash_password(password), now()};
  store_.transaction([&] {
    if (users_.find(user.name)) throw already_exists("user", user.name);
    users_.put(user.name, user);
  });
  return user;
}

User Accounts::change_user(const std::string& name, std::optional<Role> role,
                           const std::optional<std::string>& password,
                           const std::function<void(const User&)>& check) {
  User user = require_user(name);
  const std::string hash = password ? hash_password(*password) : "";
  store_.transaction([&] {
    user = require_user(name);
    if (check) check(user);
    user.role = role.value_or(user.role);
    if (password) {
      user.password_hash = hash;
      close_sessions(user.name);
    }
    users_.put(user.name, user);
    require_an_admin();
  });
  return user;
}

void Accounts::remove_user(const std::string& name) {
  store_.transaction([&] {
    const User user = require_user(name);
    users_.remove(user.name);
    close_sessions(user.name);
    tokens_.remove_if([&](const Token& token) { return token.user == user.name; });
    require_an_admin();
  });
}

bool Accounts::lacks_an_admin() const {
  return std::ranges::count(users(), Role::admin, &User::role) == 0;
}

std::vector<User> Accounts::revoke_everything() {
  const std::string unknown_password = hash_password(new_secret());
  std::vector<User> before;
  store_.transaction([&] {
    sessions_.remove_if([](const UserSession&) { return true; });
    tokens_.remove_if([](const Token&) { return true; });
    settings_.remove("setup");
    before = users();
    for (const User& user : before) {
      users_.put(user.name, {user.name, Role::viewer, unknown_password, user.created});
    }
  });
  return before;
}

std::string Accounts::open_session(const std::string& user) {
  std::string secret = new_secret();
  store_.transaction([&] {
    require_user(user);
    std::vector<UserSession> own = sessions_.all();
    std::erase_if(own, [&](const UserSession& session) { return session.user != user; });
    const auto oldest = std::ranges::min_element(own, {}, &UserSession::expires);
    sessions_.remove_if([&](const UserSession& session) {
      return session.expires <= now() ||
             (own.size() >= sessions_per_user && session.csrf_token == oldest->csrf_token);
    });
    sessions_.put(digest(secret), {user, new_secret(), now() + session_lifetime});
  });
  return secret;
}

std::optional<UserSession> Accounts::find_session(const std::string& key) const {
  std::optional<UserSession> session = sessions_.find(key);
  return session && now() < session->expires ? session : std::nullopt;
}

std::string Accounts::add_token(Token& token) {
  token.id = new_secret().substr(0, token_id_size);
  std::string secret = fmt::format("{}{}_{}", token_prefix, token.id, new_secret());
  token.digest = digest(secret);
  token.created = now();
  store_.transaction([&] {
    require_user(token.user);
    if (std::cmp_greater_equal(std::ranges::count(tokens(), token.user, &Token::user),
                               tokens_per_user)) {
      throw Conflict({.code = "token.too_many",
                      .summary = fmt::format("A user may have {} tokens.", tokens_per_user),
                      .fix = "Revoke those that are no longer used."});
    }
    tokens_.put(token.id, token);
  });
  return secret;
}

std::optional<Token> Accounts::find_token(const std::string& id) const {
  std::optional<Token> token = tokens_.find(id);
  return token && now() < token->expires.value_or(Time::max()) ? token : std::nullopt;
}

std::optional<Token> Accounts::use_token(std::string_view secret) {
  if (!secret.starts_with(token_prefix)) return std::nullopt;
  std::optional<Token> token =
      find_token(std::string(secret.substr(token_prefix.size(), token_id_size)));
  if (!token || !secrets_equal(token->digest, digest(secret))) return std::nullopt;
  if (token->last_used && now() < *token->last_used + use_precision) return token;
  token->last_used = now();
  try {
    store_.transaction([&] {
      if (tokens_.find(token->id)) tokens_.put(token->id, *token);
    });
  } catch (const Error&) {
    // A full disk must not lock out those who come to see what is wrong.
  }
  return token;
}

User Accounts::require_user(const std::string& name) const {
  std::optional<User> user = find_user(name);
  if (!user) throw not_found("user", name);
  return std::move(*user);
}

void Accounts::require_an_admin() const {
  if (!lacks_an_admin()) return;
  throw Conflict({.code = "user.last_admin",
                  .summary = "That would leave the hub with no admin.",
                  .fix = "Make another user an admin first."});
}

void Accounts::close_sessions(const std::string& user) {
  sessions_.remove_if([&](const UserSession& session) { return session.user == user; });
}

}  // namespace rowtide::hub
