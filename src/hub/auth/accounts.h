#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hub/auth/role.h"
#include "hub/storage/records.h"

namespace rowtide::hub {

Role role_of(const Json& name);

struct User {
  std::string name;  // In lower case.
  Role role = Role::viewer;
  std::string password_hash;
  Time created;
};

struct Session {
  std::string user;
  std::string csrf_token;
  Time expires;
};

struct Token {
  std::string id;
  std::string name;
  std::string user;
  Role role = Role::viewer;  // It never counts for more than its user's.
  std::string digest;
  Time created;
  std::optional<Time> expires;
  std::optional<Time> last_used;  // To within `Accounts::use_precision`.
};

// As stored, so with what recognises their secrets.
void to_json(Json& out, const User& user);
void from_json(const Json& in, User& user);
void to_json(Json& out, const Session& session);
void from_json(const Json& in, Session& session);
void to_json(Json& out, const Token& token);
void from_json(const Json& in, Token& token);

// Users, and the sessions and tokens that stand for them. It keeps nothing in memory, so several
// processes may share a store. Safe to call from several threads. Throws http::Refusal.
class Accounts {
 public:
  static constexpr std::chrono::hours session_lifetime{12};
  static constexpr std::chrono::hours setup_lifetime{24};
  static constexpr std::chrono::minutes use_precision{10};
  static constexpr std::size_t sessions_per_user = 50;
  static constexpr std::size_t tokens_per_user = 100;
  static constexpr std::string_view token_prefix = "rowtide_";

  explicit Accounts(HubStore& store);

  // Returns a secret that can make one admin, and voids the one before.
  std::string issue_setup_secret();
  // Adds the user, or takes over the one of that name.
  User redeem_setup_secret(std::string_view secret, const std::string& name,
                           std::string_view password);

  // A name may be in any letter case.
  std::optional<User> find_user(const std::string& name) const;
  std::vector<User> users() const { return users_.all(); }
  User add_user(const std::string& name, Role role, std::string_view password);
  // A new password ends the user's sessions. These refuse to leave the hub with no admin.
  // `check` sees the user as stored, in the same transaction, and may throw.
  User change_user(const std::string& name, std::optional<Role> role,
                   const std::optional<std::string>& password,
                   const std::function<void(const User&)>& check = {});
  void remove_user(const std::string& name);

  // Whether only a set-up link can make one, as on a new hub or a restored one.
  bool lacks_an_admin() const;
  // Ends every session, token, set-up link and password, and makes every user a viewer. Returns the
  // users as they were.
  std::vector<User> revoke_everything();

  // Returns the secret, whose digest is the session's key.
  std::string open_session(const std::string& user);
  // Nothing once it has expired.
  std::optional<Session> find_session(const std::string& key) const;
  void close_session(const std::string& key) { sessions_.remove(key); }

  // Fills in the rest of `token`, from its name, user, role and expiry. Returns its secret.
  std::string add_token(Token& token);
  // Nothing once it has expired.
  std::optional<Token> find_token(const std::string& id) const;
  // The same, by its secret. Notes the use.
  std::optional<Token> use_token(std::string_view secret);
  std::vector<Token> tokens() const { return tokens_.all(); }
  void remove_token(const std::string& id) { tokens_.remove(id); }

 private:
  User require_user(const std::string& name) const;
  void require_an_admin() const;
  void close_sessions(const std::string& user);

  HubStore& store_;
  Records<User> users_{store_, "users"};
  Records<Session> sessions_{store_, "sessions"};
  Records<Token> tokens_{store_, "tokens"};
  Records<Json> settings_{store_, "settings"};
};

}  // namespace rowtide::hub
