#pragma once

#include <span>
#include <string>

#include "hub/metrics/pipeline_report.h"

namespace rowtide::hub {

inline constexpr const char* metrics_type = "text/plain; version=0.0.4; charset=utf-8";

// In Prometheus's text format. Debian's prometheus-cpp would do this, but installs a web server.
std::string metrics_of(std::span<const PipelineReport> reports);

}  // namespace rowtide::hub
