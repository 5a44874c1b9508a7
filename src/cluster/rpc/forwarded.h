#pragma once

#include <map>
#include <string>
#include <vector>

#include "clients/http/message.h"
#include "hub/auth/role.h"

// A request that one hub passes on to another, and its answer.

namespace rowtide::cluster {

struct ForwardedRequest {
  std::string route;
  std::string home;
  http::Request request;
  hub::Caller caller;
  std::map<std::string, std::string> path;
  std::string subject;
};

struct ForwardedReply {
  bool was_at_home = false;  // If not, nothing has been done.
  http::Response response;
  std::vector<Problem> problems;  // Of a refusal.
  std::string subject;
  std::string detail;
};

}  // namespace rowtide::cluster
