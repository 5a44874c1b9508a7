#include <algorithm>

#include "hub/auth/accounts.h"

namespace rowtide::hub {
namespace {

Json text_or_null(const std::optional<Time>& time) { return time ? Json(to_text(*time)) : Json(); }

std::optional<Time> time_if_any(const Json& text) {
  return text.is_null() ? std::nullopt : std::optional(time_of(text));
}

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

void to_json(Json& out, const Session& session) {
  out = {{"user", session.user},
         {"csrf_token", session.csrf_token},
         {"expires", to_text(session.expires)}};
}

void from_json(const Json& in, Session& session) {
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

}  // namespace rowtide::hub
