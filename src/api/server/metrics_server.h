#pragma once

#include <string>
#include <thread>

#include "clients/http/server.h"
#include "hub/metrics/pipeline_report.h"

namespace rowtide::hub {

// /metrics and /healthz with no sign-in, for a pipeline that runs with no hub.
class MetricsServer final : private http::Service {
 public:
  // Serves until it is destroyed. Throws Error.
  MetricsServer(const std::string& listen, Reports reports);

 private:
  http::Response answer(const http::Request& request, Stop stop) override;
  http::Response refuse(const http::Refusal& refusal) const override;

  const Reports reports_;
  http::Server server_;
  std::jthread thread_;
};

}  // namespace rowtide::hub
