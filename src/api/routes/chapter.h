#pragma once

#include <functional>
#include <string>

#include "api/server/route.h"
#include "hub/errors.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::api {

using hub::Role;
using supervisor::Draft;
using supervisor::ManagedPipeline;
using supervisor::Supervisor;

class EventFeed;

// Adds routes under one heading of the OpenAPI file.
struct Chapter {
  using PipelineHandler = std::function<Reply(ManagedPipeline&, Call&)>;

  // The route's path is under /api/v1.
  void add(Route route, std::function<Reply(Supervisor&, Call&)> handle) const;
  // The route's path is under /api/v1/pipelines/{pipeline}.
  void add_for_pipeline(Route route, PipelineHandler handle) const;

  Routes& routes;
  Supervisor& supervisor;
  std::string tag;
};

void add_connector_routes(const Chapter& chapter);
void add_pipeline_routes(const Chapter& chapter);
void add_status_routes(const Chapter& chapter, EventFeed& feed);
void add_browsing_routes(const Chapter& chapter);
void add_entity_routes(const Chapter& chapter);
void add_steering_routes(const Chapter& chapter);
void add_job_routes(const Chapter& chapter);
void add_schedule_routes(const Chapter& chapter);
void add_query_routes(const Chapter& chapter, hub::HubStore& store);

}  // namespace rowtide::api
