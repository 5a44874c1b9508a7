#pragma once

#include "api/routes/event_feed.h"
#include "api/server/route.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::api {

// The hub's routes about pipelines. It must outlive their handlers.
class Api {
 public:
  Api(supervisor::Supervisor& supervisor, hub::Hub& hub);

  Routes routes();

 private:
  supervisor::Supervisor& supervisor_;
  hub::HubStore& store_;
  EventFeed feed_;
};

}  // namespace rowtide::api
