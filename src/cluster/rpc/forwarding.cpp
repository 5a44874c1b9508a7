#include "cluster/rpc/forwarding.h"

#include <utility>

#include "api/server/failures.h"
#include "api/server/inputs.h"
#include "base/log.h"
#include "cluster/rpc/forwarded.h"
#include "cluster/rpc/wire.h"

namespace rowtide::cluster {
namespace {

using namespace std::chrono_literals;

// A request rides out a fail-over.
constexpr auto time_to_find_home = 20s;

// Whether nothing can have been changed, so that the request may be sent again.
bool is_safe_to_repeat(const hub::Route& route, const Problem& problem) {
  if (problem.code == "cluster.hub_lost") return route.method == "GET";
  return problem.code == "cluster.no_answer" || problem.code == "cluster.moving" ||
         problem.code == "cluster.not_joined";
}

hub::Reply reply_in(ForwardedReply forwarded, hub::Call& call) {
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

void Forwarding::take_over(hub::Routes& routes) {
  for (hub::Route& route : routes) {
    if (!route.home) continue;
    const hub::Route& original = routes_.emplace(route.id, route).first->second;
    route.handle = [this, &original](hub::Call& call) { return handle(original, call); };
  }
}

hub::Reply Forwarding::handle(const hub::Route& route, hub::Call& call) {
  const auto deadline = std::chrono::steady_clock::now() + time_to_find_home;
  // The answer, or the choice of its home, may rest on what another hub has only just saved.
  if (!call.path.contains("pipeline")) member_.reconciler().look(*member_.fresh_membership());
  const std::string home = route.home(call);
  if (home.empty()) return route.handle(call);
  for (Problem last = no_lead();; sleep_for(100ms, call.stop)) {
    try {
      const std::shared_ptr<ClusterSession> term = member_.term();
      const std::string hub = hub_for(home, *term);
      if (hub == term->lease.id() && is_at_home(home)) return handle_here(route, home, call);
      if (!hub.empty() && hub != term->lease.id()) {
        const ForwardedRequest request{route.id,    home,      call.request,
                                       call.caller, call.path, call.subject};
        auto reply = from_wire<ForwardedReply>(
            term->rpc.call(hub, requests_address, to_wire(request), call.stop));
        if (reply.was_at_home) return reply_in(std::move(reply), call);
      }
    } catch (const Error& error) {
      if (!is_safe_to_repeat(route, error.problem())) throw;
      last = error.problem();
    }
    if (std::chrono::steady_clock::now() >= deadline) throw Error(last);
  }
}

// A pipeline that does not exist yet is best made where it will run.
std::string Forwarding::hub_for(const std::string& home, const ClusterSession& term) {
  if (member_.reconciler().leads(home)) return term.lease.id();
  const std::shared_ptr<const Membership> membership = term.lease.membership();
  for (std::string hub :
       {membership->lead_of(home), membership->owner_of(share_of_pipeline(home))}) {
    if (!hub.empty()) return hub;
  }
  return term.lease.id();
}

bool Forwarding::is_at_home(const std::string& home) {
  if (home == hub::keeper) return member_.is_keeper();
  if (member_.reconciler().leads(home)) return true;
  if (hub_.store->get("pipelines", home)) return false;
  member_.reconciler().look(
      *member_.term()->lease.membership());  // Or it might still show a deleted one.
  return true;
}

hub::Reply Forwarding::handle_here(const hub::Route& route, const std::string& home,
                                   hub::Call& call) {
  hub::Reply reply = route.handle(call);
  try {
    if (route.method != "GET" && home != hub::keeper) member_.reconciler().describe(home);
  } catch (const Error& error) {
    log::debug("cluster", error.what());  // The other hubs hear of it a second later.
  }
  return reply;
}

std::string Forwarding::answer(const std::string& request, Stop stop) {
  const auto passed = from_wire<ForwardedRequest>(request);
  ForwardedReply reply{.was_at_home = is_at_home(passed.home)};
  if (!reply.was_at_home) return to_wire(reply);
  try {
    const hub::Route& route = routes_.at(passed.route);
    hub::Call call{.request = passed.request,
                   .caller = passed.caller,
                   .path = passed.path,
                   .query = hub::query_of(passed.request, route),
                   .body = hub::body_of(passed.request, route),
                   .stop = stop,
                   .subject = passed.subject};
    reply.response = handle_here(route, passed.home, call).response;
    reply.subject = std::move(call.subject);
    reply.detail = std::move(call.detail);
  } catch (const std::exception& failure) {
    const http::Refusal refusal = hub::refusal_of(failure);
    reply.response = {refusal.status(), refusal.headers()};
    reply.problems = refusal.problems();
  }
  return to_wire(reply);
}

}  // namespace rowtide::cluster
