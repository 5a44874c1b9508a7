#include "cli/json_log.h"

#include <absl/time/clock.h>

#include <cstdio>

#include "base/log.h"
#include "hub/json.h"

namespace rowtide::cli {

void log_as_json() {
  log::divert([](const log::Line& line) {
    Json entry{{"time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone())},
               {"level", line.level},
               {"subject", line.subject},
               {"message", line.message}};
    if (line.problem != nullptr) entry["problem"] = *line.problem;
    // One call, so that the lines of two threads do not mix.
    static_cast<void>(std::fputs((hub::to_line(entry) + "\n").c_str(), stderr));
  });
}

}  // namespace rowtide::cli
