#include "hub/auth/sign_in.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "hub/auth/audit_log.h"
#include "hub/auth/secrets.h"

namespace rowtide::hub {
namespace {

using TwoParts = std::pair<std::string, std::string>;

[[noreturn]] void refuse_forgery(std::string cause, std::string fix) {
  throw http::Refusal(403, {.code = "auth.csrf",
                            .summary = "The request may have been forged by another site.",
                            .cause = std::move(cause),
                            .fix = std::move(fix)});
}

// Browsers say where a request comes from. Other clients say nothing, and cannot be misled.
void require_same_origin(const http::Request& request) {
  const std::string_view site = request.header("sec-fetch-site");
  const std::string_view origin = request.header("origin");
  const bool is_own =
      site.empty()
          ? origin.empty() || origin.ends_with(fmt::format("://{}", request.header("host")))
          : site == "same-origin" || site == "none";
  if (is_own) return;
  refuse_forgery("A page of another origin made it.",
                 "Use the hub's own pages. A proxy must pass the Host header on unchanged.");
}

[[noreturn]] void refuse_stranger(const http::Request& request, Dialect dialect) {
  const bool has_tried =
      !request.header("authorization").empty() || !request.cookie(SignIn::cookie).empty();
  const std::string scheme = dialect == Dialect::connect ? "Basic" : "Bearer";
  throw http::Refusal(
      401,
      {.code = "auth.required",
       .summary = "This needs a sign-in.",
       .cause = has_tried ? "The token or session is unknown, has expired or was revoked." : "",
       .fix = "Sign in, or send an API token as `Authorization: Bearer TOKEN`."},
      {{"WWW-Authenticate", scheme + " realm=\"Rowtide\""}});
}

}  // namespace

SignIn::SignIn(HubStore& store) : store_(store) {}

Caller SignIn::admit(const http::Request& request, const Route& route) {
  if (request.method != "GET") require_same_origin(request);
  if (route.role == Role::anyone) return {};
  const std::optional<Caller> caller = request.header("authorization").empty()
                                           ? by_cookie(request)
                                           : by_header(request, route.dialect);
  if (!caller) refuse_stranger(request, route.dialect);
  if (caller->role >= route.role) return *caller;
  throw http::Refusal(403,
                      {.code = "auth.forbidden",
                       .summary = fmt::format("This needs the role {}.", to_string(route.role)),
                       .cause = fmt::format("{} has the role {}.",
                                            caller->token.empty() ? caller->user : "The token",
                                            to_string(caller->role)),
                       .fix = "Ask an admin for that role."});
}

bool SignIn::still_has(const Caller& caller, Role role) const {
  if (!caller.token.empty()) {
    return as_token(accounts_.find_token(caller.token)).value_or(Caller()).role >= role;
  }
  if (!caller.session.empty() && !accounts_.find_session(caller.session)) return false;
  const std::optional<User> user = accounts_.find_user(caller.user);
  return (user ? user->role : Role::anyone) >= role;
}

User SignIn::check_password(const std::string& name, std::string_view password,
                            const std::string& peer) {
  const std::string who = digest(absl::AsciiStrToLower(name));  // Short, whatever was sent.
  const std::lock_guard lock(guess_mutex_);
  const auto asked = std::chrono::steady_clock::now();
  if (const auto wait = std::max(names_.wait(who, asked), peers_.wait(peer, asked)).count()) {
    throw http::Refusal(429,
                        {.code = "auth.slowed",
                         .summary = "There have been too many wrong passwords.",
                         .fix = fmt::format("Try again in {} s.", wait),
                         .retry = Retry::with_backoff},
                        {{"Retry-After", std::to_string(wait)}});
  }
  const std::optional<User> user = accounts_.find_user(name);
  if (user && password_matches(password, user->password_hash)) {
    names_.forgive(who);
    return *user;
  }
  if (user) {
    record_audit(store_, {.address = peer, .action = "failed_sign_in", .subject = user->name});
  } else {
    hash_password(password);  // So that an unknown name takes as long.
  }
  const auto failed = std::chrono::steady_clock::now();
  names_.note_failure(who, failed);
  peers_.note_failure(peer, failed);
  throw http::Refusal(401, {.code = "auth.wrong_password",
                            .summary = "The name or the password is wrong.",
                            .fix = "An admin can set a new password. If none can sign in, run "
                                   "`rowtide setup-link` on the hub's machine."});
}

void SignIn::forgive(const std::string& name) {
  const std::lock_guard lock(guess_mutex_);
  names_.forgive(digest(absl::AsciiStrToLower(name)));
}

std::string SignIn::issue_link(const Caller& caller) {
  if (caller.session.empty()) {
    throw http::Refusal(403, {.code = "link.needs_session",
                              .summary = "A token cannot make a sign-in link.",
                              .fix = "Sign in with a password: POST /api/v1/session."});
  }
  std::string secret = new_secret();
  const std::lock_guard lock(link_mutex_);
  std::erase_if(links_, [](const auto& entry) { return entry.second.expires <= now(); });
  links_[caller.session] = {digest(secret), now() + link_lifetime};
  return secret;
}

User SignIn::redeem_link(std::string_view secret) {
  const std::string wanted = digest(secret);
  const std::lock_guard lock(link_mutex_);
  const auto link = std::ranges::find_if(links_, [&](const auto& entry) {
    return entry.second.digest == wanted && entry.second.expires > now();
  });
  if (link != links_.end()) {
    const std::optional<Session> session = accounts_.find_session(link->first);
    links_.erase(link);
    if (auto user = session ? accounts_.find_user(session->user) : std::nullopt) return *user;
  }
  throw http::Refusal(403, {.code = "link.invalid",
                            .summary = "This sign-in link does not work.",
                            .cause = "It has been used, or has expired.",
                            .fix = "Sign in with a password, or get a new link."});
}

std::optional<Caller> SignIn::by_header(const http::Request& request, Dialect dialect) {
  const std::string header(request.header("authorization"));
  auto [scheme, credentials] = TwoParts(absl::StrSplit(header, absl::MaxSplits(' ', 1)));
  absl::AsciiStrToLower(&scheme);
  absl::StripAsciiWhitespace(&credentials);
  if (scheme == "bearer") return as_token(accounts_.use_token(credentials));

  std::string plain;
  if (scheme != "basic" || dialect != Dialect::connect ||
      !absl::Base64Unescape(credentials, &plain)) {
    return std::nullopt;
  }
  const auto [name, password] = TwoParts(absl::StrSplit(plain, absl::MaxSplits(':', 1)));
  if (std::optional<Caller> caller = as_token(accounts_.use_token(password))) return caller;
  const User user = check_password(name, password, request.peer);
  return Caller{user.name, user.role};
}

std::optional<Caller> SignIn::by_cookie(const http::Request& request) const {
  const std::string key = digest(request.cookie(cookie));
  const std::optional<Session> session = accounts_.find_session(key);
  const std::optional<User> user = session ? accounts_.find_user(session->user) : std::nullopt;
  if (!user) return std::nullopt;
  if (request.method != "GET" &&
      !secrets_equal(request.header("x-csrf-token"), session->csrf_token)) {
    refuse_forgery("Its X-CSRF-Token header is missing or wrong.",
                   "Send the `csrf_token` that GET /api/v1/session gives.");
  }
  return Caller{.user = user->name, .role = user->role, .session = key};
}

std::optional<Caller> SignIn::as_token(const std::optional<Token>& token) const {
  const std::optional<User> user = token ? accounts_.find_user(token->user) : std::nullopt;
  if (!user) return std::nullopt;
  return Caller{user->name, std::min(user->role, token->role), token->id};
}

}  // namespace rowtide::hub
