#include "api/api.h"

#include "api/routes/chapter.h"

namespace rowtide::api {

Api::Api(Supervisor& supervisor, hub::Hub& hub)
    : supervisor_(supervisor), store_(*hub.store), feed_(supervisor, hub.notifications) {}

Routes Api::routes() {
  Routes routes;
  add_connector_routes({routes, supervisor_, "Connectors"});
  add_pipeline_routes({routes, supervisor_, "Pipelines"});
  add_status_routes({routes, supervisor_, "Status"}, feed_);
  add_browsing_routes({routes, supervisor_, "Browsing"});
  add_entity_routes({routes, supervisor_, "Entities"});
  add_steering_routes({routes, supervisor_, "Starting and pausing"});
  add_job_routes({routes, supervisor_, "Jobs and quarantine"});
  add_schedule_routes({routes, supervisor_, "Schedules"});
  add_query_routes({routes, supervisor_, "Query studio"}, store_);
  return routes;
}

}  // namespace rowtide::api
