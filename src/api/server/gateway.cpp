#include "api/server/gateway.h"

#include <algorithm>

#include "api/console/console_files.h"
#include "api/server/failures.h"
#include "api/server/inputs.h"
#include "base/log.h"
#include "hub/auth/audit_log.h"

namespace rowtide::hub {
namespace {

void add_unless_set(http::Response& response, const std::string& name, const std::string& value) {
  if (std::ranges::count(response.headers, name, &http::Headers::value_type::first) > 0) return;
  response.headers.emplace_back(name, value);
}

http::Response guarded(http::Response response) {
  add_unless_set(response, "Cache-Control", "no-store");
  add_unless_set(response, "Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'");
  add_unless_set(response, "Referrer-Policy", "same-origin");
  add_unless_set(response, "X-Content-Type-Options", "nosniff");
  return response;
}

}  // namespace

Gateway::Gateway(Routes routes, HubStore& store, SignIn& sign_in)
    : routes_(std::move(routes)), store_(store), sign_in_(sign_in) {
  for (const Route& route : routes_) router_.add(route.method, route.path);
}

http::Response Gateway::answer(const http::Request& request, Stop stop) {
  if (auto file = console_response(request, router_.has(request.path))) {
    return guarded(std::move(*file));
  }
  const http::Router::Match match = router_.match(request);
  const Route& route = routes_[match.index];
  try {
    Call call{.request = request,
              .caller = sign_in_.admit(request, route),
              .path = {match.values.begin(), match.values.end()},
              .query = query_of(request, route),
              .body = body_of(request, route),
              .stop = stop};
    for (const auto& [name, value] : match.values) {
      call.subject += (call.subject.empty() ? "" : "/") + value;
    }
    return guarded(perform(route, call));
  } catch (const std::exception& failure) {
    const http::Refusal refusal = refusal_of(failure);
    if (refusal.status() >= 500 && !stop.stop_requested()) log::error(route.id, refusal.problem());
    return guarded(response_of(refusal, route.dialect));
  }
}

http::Response Gateway::refuse(const http::Refusal& refusal) const {
  return guarded(response_of(refusal, Dialect::rowtide));
}

http::Response Gateway::perform(const Route& route, Call& call) {
  http::Response response = route.handle(call).response;
  if (response.status == 0) response.status = route.statuses.front();
  if (!response.body.empty()) add_unless_set(response, "Content-Type", route.reply_type);
  if (response.events) {
    const std::lock_guard lock(mutex_);
    subscribers_.push_back({response.events, call.caller, route.role});
  }
  if (route.audited.value_or(route.method != "GET")) {
    record_audit(store_, {call.caller, call.request.peer, route.id, call.subject, call.detail});
    review_streams();
  }
  return response;
}

void Gateway::review_streams() {
  const std::lock_guard lock(mutex_);
  std::erase_if(subscribers_, [&](const Subscriber& subscriber) {
    const auto stream = subscriber.stream.lock();
    if (stream && !sign_in_.still_has(subscriber.caller, subscriber.role)) stream->close();
    return !stream || !stream->is_open();
  });
}

}  // namespace rowtide::hub
