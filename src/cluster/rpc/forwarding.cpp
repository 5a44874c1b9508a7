#include "cluster/rpc/forwarding.h"

#include <utility>

#include "api/server/failures.h"
#include "api/server/inputs.h"
#include "base/log.h"
#include "cluster/rpc/wire.h"
#include "hub/errors.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

// Long enough for a request to outlast a fail-over.
constexpr auto time_to_find_home = 20s;

api::Reply run_handler(const api::Route& route, api::Call& call) {
  try {
    return route.handle(call);
  } catch (const hub::Unavailable& moving) {
    throw NotStarted(moving.problems());
  }
}

api::Reply reply_in(ForwardedReply forwarded, api::Call& call) {
  if (forwarded.problems.size() == 1) {
    throw http::Refusal(forwarded.response.status, forwarded.problems.front(),
                        forwarded.response.headers);
  }
  if (!forwarded.problems.empty())
    throw http::Refusal(forwarded.response.status, forwarded.problems);
  call.subject = std::move(forwarded.subject);
  call.detail = std::move(forwarded.detail);
  return {std::move(forwarded.response)};
}

}  // namespace

void Forwarding::take_over(api::Routes& routes) {
  for (api::Route& route : routes) {
    if (!route.home) continue;
    const api::Route& original = routes_.emplace(route.id, route).first->second;
    route.handle = [this, &original](api::Call& call) { return handle(original, call); };
  }
}

api::Reply Forwarding::handle(const api::Route& route, api::Call& call) {
  const auto deadline = std::chrono::steady_clock::now() + time_to_find_home;
  // The answer, or the choice of its home, may rest on what another hub has only just saved.
  if (!call.path.contains("pipeline")) node_.reconciler().look(*node_.fresh_membership());
  const std::string home = route.home(call);
  if (home.empty()) return route.handle(call);
  for (Problem last = no_lead();; sleep_for(100ms, call.stop)) {
    try {
      const std::shared_ptr<ClusterSession> session = node_.session();
      const std::string hub = hub_for(home, *session);
      if (hub == session->lease.id() && is_at_home(home)) return handle_here(route, home, call);
      if (!hub.empty() && hub != session->lease.id()) {
        const ForwardedRequest request{route.id,    home,      call.request,
                                       call.caller, call.path, call.subject};
        auto reply = from_wire<ForwardedReply>(
            session->rpc.call(hub, requests_address, to_wire(request), call.stop));
        if (reply.was_at_home) return reply_in(std::move(reply), call);
      }
    } catch (const NotStarted& error) {
      last = error.problem();
    } catch (const HubLost& error) {
      if (route.method != "GET") throw;  // A change may have been made, and must not be repeated.
      last = error.problem();
    }
    if (std::chrono::steady_clock::now() >= deadline) throw Error(last);
  }
}

// A pipeline that does not exist yet is best made where it will run.
std::string Forwarding::hub_for(const std::string& home, const ClusterSession& session) {
  if (node_.reconciler().leads(home)) return session.lease.id();
  const std::shared_ptr<const Membership> membership = session.lease.membership();
  for (std::string hub :
       {membership->lead_of(home), membership->owner_of(share_of_pipeline(home))}) {
    if (!hub.empty()) return hub;
  }
  return session.lease.id();
}

bool Forwarding::is_at_home(const std::string& home) {
  if (home == api::keeper) return node_.is_keeper();
  if (node_.reconciler().leads(home)) return true;
  if (hub_.store->get("pipelines", home)) return false;
  // The pipeline does not exist. Refresh this hub's list, which may still show a deleted one.
  node_.reconciler().look(*node_.session()->lease.membership());
  return true;
}

api::Reply Forwarding::handle_here(const api::Route& route, const std::string& home,
                                   api::Call& call) {
  api::Reply reply = run_handler(route, call);
  try {
    if (route.method != "GET" && home != api::keeper) node_.reconciler().describe(home);
  } catch (const Error& error) {
    log::debug("cluster", error.what());  // The periodic snapshot follows within a second.
  }
  return reply;
}

std::string Forwarding::answer(const std::string& request, Stop stop) {
  const auto passed = from_wire<ForwardedRequest>(request);
  ForwardedReply reply{.was_at_home = is_at_home(passed.home)};
  if (!reply.was_at_home) return to_wire(reply);
  try {
    const api::Route& route = routes_.at(passed.route);
    api::Call call{.request = passed.request,
                   .caller = passed.caller,
                   .path = passed.path,
                   .query = api::query_of(passed.request, route),
                   .body = api::body_of(passed.request, route),
                   .stop = stop,
                   .subject = passed.subject};
    reply.response = handle_here(route, passed.home, call).response;
    reply.subject = std::move(call.subject);
    reply.detail = std::move(call.detail);
  } catch (const NotStarted&) {
    throw;  // Rpc carries the type to the calling hub, which tries again.
  } catch (const std::exception& failure) {
    const http::Refusal refusal = api::refusal_of(failure);
    reply.response = {refusal.status(), refusal.headers()};
    reply.problems = refusal.problems();
  }
  return to_wire(reply);
}

}  // namespace rowtide::cluster
