#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/server/route.h"
#include "cluster/membership/node.h"

namespace rowtide::cluster {

// An API request that one hub passes on to another.
struct ForwardedRequest {
  std::string route;  // Route::id.
  std::string home;   // The result of Route::home.
  http::Request request;
  hub::Caller caller;
  std::map<std::string, std::string> path;
  std::string subject;
};

struct ForwardedReply {
  bool was_at_home = false;  // False if the hub does not lead the pipeline, and so did nothing.
  http::Response response;
  std::vector<Problem> problems;  // Empty unless the request was refused.
  std::string subject;            // This and `detail` are for the audit log.
  std::string detail;
};

// Sends each API request to the hub that must answer it: the lead of the pipeline that Route::home
// names, or the keeper. The hub that the client reached checks the caller and writes the audit log.
// Safe to call from several threads.
class Forwarding {
 public:
  Forwarding(Node& node, hub::Hub& hub) : node_(node), hub_(hub) {}

  // Wraps the routes' handlers. Call it once, before any request. This object must outlive them.
  void take_over(api::Routes& routes);
  // Answers a request that another hub has passed on.
  std::string answer(const std::string& request, Stop stop);

 private:
  api::Reply handle(const api::Route& route, api::Call& call);
  std::string hub_for(const std::string& home, const ClusterSession& session);
  bool is_at_home(const std::string& home);
  api::Reply handle_here(const api::Route& route, const std::string& home, api::Call& call);

  Node& node_;
  hub::Hub& hub_;
  std::map<std::string, api::Route> routes_;  // By id, with their original handlers.
};

}  // namespace rowtide::cluster
