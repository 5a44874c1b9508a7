#pragma once

#include <map>
#include <mutex>
#include <string>

#include "api/server/route.h"
#include "cluster/membership/node.h"

namespace rowtide::cluster {

// Has each route answered by the hub that is its home. The hub that a client has reached checks the
// caller and keeps the audit log. Safe to call from several threads.
class Forwarding {
 public:
  Forwarding(Member& member, hub::Hub& hub) : member_(member), hub_(hub) {}

  // Once, before any call. It must outlive the routes' handlers.
  void take_over(hub::Routes& routes);
  // For a request that another hub has passed on.
  std::string answer(const std::string& request, Stop stop);

 private:
  hub::Reply handle(const hub::Route& route, hub::Call& call);
  std::string hub_for(const std::string& home, const ClusterSession& term);
  bool is_at_home(const std::string& home);
  hub::Reply handle_here(const hub::Route& route, const std::string& home, hub::Call& call);

  Member& member_;
  hub::Hub& hub_;
  std::map<std::string, hub::Route> routes_;  // As they were, by id.
};

}  // namespace rowtide::cluster
