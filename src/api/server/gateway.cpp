#include "api/server/gateway.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "api/console/console_files.h"
#include "api/server/failures.h"
#include "api/server/inputs.h"
#include "base/log.h"
#include "hub/auth/audit_log.h"
#include "hub/auth/secrets.h"

namespace rowtide::api {
namespace {

using TwoParts = std::pair<std::string, std::string>;

[[noreturn]] void refuse_forgery(std::string cause, std::string fix) {
  throw http::Refusal(403, {.code = "auth.csrf",
                            .summary = "The request may have been forged by another site.",
                            .cause = std::move(cause),
                            .fix = std::move(fix)});
}

// A browser says which site a request comes from. Other clients send neither header, and another
// site cannot make them send a request.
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

[[noreturn]] void refuse_anonymous(const http::Request& request, Dialect dialect) {
  const bool has_tried =
      !request.header("authorization").empty() || !request.cookie(session_cookie).empty();
  const std::string scheme = dialect == Dialect::connect ? "Basic" : "Bearer";
  throw http::Refusal(
      401,
      {.code = "auth.required",
       .summary = "This needs a sign-in.",
       .cause = has_tried ? "The token or session is unknown, has expired or was revoked." : "",
       .fix = "Sign in, or send an API token as `Authorization: Bearer TOKEN`."},
      {{"WWW-Authenticate", scheme + " realm=\"Rowtide\""}});
}

std::optional<hub::Caller> caller_by_header(hub::SignIn& sign_in, const http::Request& request,
                                            Dialect dialect) {
  const std::string header(request.header("authorization"));
  auto [scheme, credentials] = TwoParts(absl::StrSplit(header, absl::MaxSplits(' ', 1)));
  absl::AsciiStrToLower(&scheme);
  absl::StripAsciiWhitespace(&credentials);
  if (scheme == "bearer") return sign_in.check_token(credentials);

  std::string plain;
  if (scheme != "basic" || dialect != Dialect::connect ||
      !absl::Base64Unescape(credentials, &plain)) {
    return std::nullopt;
  }
  const auto [name, password] = TwoParts(absl::StrSplit(plain, absl::MaxSplits(':', 1)));
  if (std::optional<hub::Caller> caller = sign_in.check_token(password)) return caller;
  const hub::User user = sign_in.check_password(name, password, request.peer);
  return hub::Caller{user.name, user.role};
}

std::optional<hub::Caller> caller_by_cookie(const hub::Accounts& accounts,
                                            const http::Request& request) {
  const std::string key = hub::digest(request.cookie(session_cookie));
  const std::optional<hub::UserSession> session = accounts.find_session(key);
  const std::optional<hub::User> user = session ? accounts.find_user(session->user) : std::nullopt;
  if (!user) return std::nullopt;
  if (request.method != "GET" &&
      !hub::secrets_equal(request.header("x-csrf-token"), session->csrf_token)) {
    refuse_forgery("Its X-CSRF-Token header is missing or wrong.",
                   "Send the `csrf_token` that GET /api/v1/session gives.");
  }
  return hub::Caller{.user = user->name, .role = user->role, .session = key};
}

// Refuses a caller who lacks the route's role, and a request that another site had a browser make.
hub::Caller admit(hub::SignIn& sign_in, const http::Request& request, const Route& route) {
  if (request.method != "GET") require_same_origin(request);
  if (route.role == hub::Role::anyone) return {};
  const std::optional<hub::Caller> caller = request.header("authorization").empty()
                                                ? caller_by_cookie(sign_in.accounts(), request)
                                                : caller_by_header(sign_in, request, route.dialect);
  if (!caller) refuse_anonymous(request, route.dialect);
  if (caller->role >= route.role) return *caller;
  throw http::Refusal(403,
                      {.code = "auth.forbidden",
                       .summary = fmt::format("This needs the role {}.", to_string(route.role)),
                       .cause = fmt::format("{} has the role {}.",
                                            caller->token.empty() ? caller->user : "The token",
                                            to_string(caller->role)),
                       .fix = "Ask an admin for that role."});
}

void add_unless_set(http::Response& response, const std::string& name, const std::string& value) {
  if (std::ranges::count(response.headers, name, &http::Headers::value_type::first) > 0) return;
  response.headers.emplace_back(name, value);
}

http::Response with_security_headers(http::Response response) {
  add_unless_set(response, "Cache-Control", "no-store");
  add_unless_set(response, "Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'");
  add_unless_set(response, "Referrer-Policy", "same-origin");
  add_unless_set(response, "X-Content-Type-Options", "nosniff");
  return response;
}

}  // namespace

Gateway::Gateway(Routes routes, hub::HubStore& store, hub::SignIn& sign_in)
    : routes_(std::move(routes)), store_(store), sign_in_(sign_in) {
  for (const Route& route : routes_) router_.add(route.method, route.path);
}

http::Response Gateway::answer(const http::Request& request, Stop stop) {
  if (auto file = console_response(request, router_.has(request.path))) {
    return with_security_headers(std::move(*file));
  }
  const http::Router::Match match = router_.match(request);
  const Route& route = routes_[match.index];
  try {
    Call call{.request = request,
              .caller = admit(sign_in_, request, route),
              .path = {match.values.begin(), match.values.end()},
              .query = query_of(request, route),
              .body = body_of(request, route),
              .stop = stop};
    for (const auto& [name, value] : match.values) {
      call.subject += (call.subject.empty() ? "" : "/") + value;
    }
    return with_security_headers(perform(route, call));
  } catch (const std::exception& failure) {
    const http::Refusal refusal = refusal_of(failure);
    if (refusal.status() >= 500 && !stop.stop_requested()) log::error(route.id, refusal.problem());
    return with_security_headers(response_of(refusal, route.dialect));
  }
}

http::Response Gateway::refuse(const http::Refusal& refusal) const {
  return with_security_headers(response_of(refusal, Dialect::rowtide));
}

http::Response Gateway::perform(const Route& route, Call& call) {
  http::Response response = route.handle(call).response;
  if (response.status == 0) response.status = route.statuses.front();
  if (!response.body.empty()) add_unless_set(response, "Content-Type", route.reply_type);
  if (response.events) {
    const Lock lock(mutex_);
    subscribers_.push_back({response.events, call.caller, route.role});
  }
  if (route.audited.value_or(route.method != "GET")) {
    hub::record_audit(store_,
                      {call.caller, call.request.peer, route.id, call.subject, call.detail});
    review_streams();
  }
  return response;
}

void Gateway::review_streams() {
  const Lock lock(mutex_);
  std::erase_if(subscribers_, [&](const Subscriber& subscriber) {
    const auto stream = subscriber.stream.lock();
    if (stream && !sign_in_.still_has(subscriber.caller, subscriber.role)) stream->close();
    return !stream || !stream->is_open();
  });
}

}  // namespace rowtide::api
