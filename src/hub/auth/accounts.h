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

// The role of that name, or Role::anyone for an unknown name.
Role role_of(const Json& name);

// Someone who can sign in to the hub.
struct User {
  std::string name;  // In lower case.
  Role role = Role::viewer;
  std::string password_hash;
  Time created;
};

// A signed-in browser or client. It is stored under the digest of its cookie's secret.
struct UserSession {
  std::string user;
  std::string csrf_token;
  Time expires;
};

// An API token. Only the digest of its secret is stored.
struct Token {
  std::string id;
  std::string name;
  std::string user;
  Role role = Role::viewer;  // Capped at the user's own role.
  std::string digest;
  Time created;
  std::optional<Time> expires;
  std::optional<Time> last_used;  // To within `Accounts::use_precision`.
};

// These give the stored form, which includes hashes and digests. Replies must leave those out.
void to_json(Json& out, const User& user);
void from_json(const Json& in, User& user);
void to_json(Json& out, const UserSession& session);
void from_json(const Json& in, UserSession& session);
void to_json(Json& out, const Token& token);
void from_json(const Json& in, Token& token);

// Users, and the sessions and tokens that stand for them. It keeps nothing in memory, so several
// processes may share a store. Safe to call from several threads. Throws Refused.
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
  // Makes an admin of that name. An existing user of that name gets the new password and role.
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

  // Whether no user is an admin, as on a new or a restored hub. Only a set-up link helps then.
  bool lacks_an_admin() const;
  // Ends every session, token, set-up link and password, and makes every user a viewer. Returns the
  // users as they were.
  std::vector<User> revoke_everything();

  // Returns the new session's secret, whose digest is the session's key.
  std::string open_session(const std::string& user);
  // Nothing once it has expired.
  std::optional<UserSession> find_session(const std::string& key) const;
  void close_session(const std::string& key) { sessions_.remove(key); }

  // Fills in the rest of `token`, from its name, user, role and expiry. Returns its secret.
  std::string add_token(Token& token);
  // Nothing once it has expired.
  std::optional<Token> find_token(const std::string& id) const;
  // Finds a token by its secret, and updates its `last_used`.
  std::optional<Token> use_token(std::string_view secret);
  std::vector<Token> tokens() const { return tokens_.all(); }
  void remove_token(const std::string& id) { tokens_.remove(id); }

 private:
  User require_user(const std::string& name) const;
  void require_an_admin() const;
  void close_sessions(const std::string& user);

  HubStore& store_;
  Records<User> users_{store_, "users"};
  Records<UserSession> sessions_{store_, "sessions"};
  Records<Token> tokens_{store_, "tokens"};
  Records<Json> settings_{store_, "settings"};
};

}  // namespace rowtide::hub
