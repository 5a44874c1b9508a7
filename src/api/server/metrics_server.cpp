#include "api/server/metrics_server.h"

#include "api/server/failures.h"
#include "base/log.h"
#include "clients/http/router.h"
#include "hub/metrics/metrics.h"

namespace rowtide::api {

MetricsServer::MetricsServer(const std::string& listen, hub::Reports reports)
    : reports_(std::move(reports)),
      server_({.listen = listen, .limits = {.connections = 16, .large_bodies = 0}}),
      thread_([this](Stop stop) { server_.run(*this, stop); }) {
  log::info("metrics", "They are at " + server_.url() + "/metrics");
}

http::Response MetricsServer::answer(const http::Request& request, Stop /*stop*/) {
  http::Router router;
  router.add("GET", "/metrics");
  router.add("GET", "/healthz");
  if (router.match(request).index == 1) {
    return Reply::json({{"ok", true}}).with_status(200).response;
  }
  return {.headers = {{"Content-Type", hub::metrics_type}}, .body = hub::metrics_of(reports_())};
}

http::Response MetricsServer::refuse(const http::Refusal& refusal) const {
  return response_of(refusal, Dialect::rowtide);
}

}  // namespace rowtide::api
