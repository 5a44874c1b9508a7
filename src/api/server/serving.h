#pragma once

#include <functional>
#include <thread>

#include "api/server/route.h"
#include "clients/http/server.h"
#include "hub/hub.h"
#include "hub/metrics/pipeline_report.h"

namespace rowtide::hub {

struct Offer {
  Routes routes;  // Beyond the hub's own.
  Reports reports;
  bool public_metrics = false;

  // For a hub in a cluster. `join` gets all the routes, to have each answered at its home, and
  // returns the thread that takes part in the cluster.
  std::function<bool()> is_keeper = [] { return true; };
  std::function<std::jthread(Routes&)> join = [](Routes&) { return std::jthread(); };
};

// Answers requests, and watches and sends notifications, until `stop`. Calls `ready` first, with a
// set-up link if the hub has no user yet.
void serve(Hub& hub, Offer offer, http::Server& server,
           const std::function<void(const std::string& setup_link)>& ready, Stop stop);

}  // namespace rowtide::hub
