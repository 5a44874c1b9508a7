#pragma once

#include <string>

#include "api/routes/event_feed.h"
#include "api/server/route.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::api {

// The hub's routes about pipelines. It must outlive their handlers.
class Api {
 public:
  // `kafka` is where the connectors of Kafka Connect's routes write. It may be empty.
  Api(supervisor::Supervisor& supervisor, hub::Hub& hub, std::string kafka);

  hub::Routes routes();

 private:
  supervisor::Supervisor& supervisor_;
  hub::HubStore& store_;
  const std::string kafka_;
  EventFeed feed_;
};

}  // namespace rowtide::api
