#pragma once

#include <functional>
#include <string>

#include "api/server/route.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::api {

using hub::Call;
using hub::Field;
using hub::Reply;
using hub::Role;
using hub::Route;
using hub::Schema;
using supervisor::Draft;
using supervisor::ManagedPipeline;
using supervisor::Supervisor;
namespace schema = hub::schema;

class EventFeed;

// Adds routes under one heading of the OpenAPI file.
struct Chapter {
  using PipelineHandler = std::function<Reply(ManagedPipeline&, Call&)>;

  // Its path is under /api/v1.
  void add(Route route, std::function<Reply(Supervisor&, Call&)> handle) const;
  // Its path is under /api/v1/pipelines/{pipeline}.
  void add_for_pipeline(Route route, PipelineHandler handle) const;

  hub::Routes& routes;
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
