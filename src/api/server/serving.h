#pragma once

#include <functional>
#include <thread>

#include "api/server/route.h"
#include "clients/http/server.h"
#include "hub/hub.h"
#include "hub/metrics/pipeline_report.h"

namespace rowtide::api {

// What serve() makes available besides the routes that every hub has.
struct Offer {
  Routes routes;
  hub::Reports reports;
  bool public_metrics = false;

  // For a hub in a cluster. `is_keeper` tells whether this hub sends the notifications. `join` may
  // wrap each route so that calls are forwarded to its Route::home, and returns the thread that
  // takes part in the cluster.
  std::function<bool()> is_keeper = [] { return true; };
  std::function<std::jthread(Routes&)> join = [](Routes&) { return std::jthread(); };
};

// Answers requests, watches the pipelines and sends notifications, until `stop`. Calls `ready`
// first, with a set-up link if the hub has no admin.
void serve(hub::Hub& hub, Offer offer, http::Server& server,
           const std::function<void(const std::string& setup_link)>& ready, Stop stop);

}  // namespace rowtide::api
