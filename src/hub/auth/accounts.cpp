#include "hub/auth/accounts.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "api/server/route.h"
#include "hub/auth/secrets.h"

namespace rowtide::hub {
namespace {

// A token's secret starts with its id, so that one that has leaked can be found and revoked.
constexpr std::size_t token_id_size = 12;

}  // namespace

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
    throw http::Refusal(403, {.code = "setup.bad_link",
                              .summary = "This set-up link has been used, has expired or is wrong.",
                              .fix = "Run `rowtide setup-link` on the hub's machine for another."});
  };
  require_valid();  // Before the costly hash.
  User user{absl::AsciiStrToLower(name), Role::admin, hash_password(password), now()};
  store_.transaction([&] {
    require_valid();
    settings_.remove("setup");
    close_sessions(user.name);
    // They were made with another role in mind, or by whoever took the account.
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
    sessions_.remove_if([](const Session&) { return true; });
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
    std::vector<Session> own = sessions_.all();
    std::erase_if(own, [&](const Session& session) { return session.user != user; });
    const auto oldest = std::ranges::min_element(own, {}, &Session::expires);
    sessions_.remove_if([&](const Session& session) {
      return session.expires <= now() ||
             (own.size() >= sessions_per_user && session.csrf_token == oldest->csrf_token);
    });
    sessions_.put(digest(secret), {user, new_secret(), now() + session_lifetime});
  });
  return secret;
}

std::optional<Session> Accounts::find_session(const std::string& key) const {
  std::optional<Session> session = sessions_.find(key);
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
      throw http::Refusal(409,
                          {.code = "token.too_many",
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
  throw http::Refusal(409, {.code = "user.last_admin",
                            .summary = "That would leave the hub with no admin.",
                            .fix = "Make another user an admin first."});
}

void Accounts::close_sessions(const std::string& user) {
  sessions_.remove_if([&](const Session& session) { return session.user == user; });
}

}  // namespace rowtide::hub
