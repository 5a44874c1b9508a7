#pragma once

#include <string>
#include <thread>

#include "clients/http/server.h"
#include "hub/metrics/pipeline_report.h"

namespace rowtide::api {

// Serves /metrics and /healthz without sign-in, for a pipeline that runs outside a hub.
class MetricsServer final : private http::Service {
 public:
  // Serves until it is destroyed. Throws Error.
  MetricsServer(const std::string& listen, hub::Reports reports);

 private:
  http::Response answer(const http::Request& request, Stop stop) override;
  http::Response refuse(const http::Refusal& refusal) const override;

  const hub::Reports reports_;
  http::Server server_;
  std::jthread thread_;
};

}  // namespace rowtide::api
