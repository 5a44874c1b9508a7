#pragma once

#include <map>
#include <string>

#include "formats/debezium/format.h"
#include "formats/debezium/record.h"

// Records about the pipeline itself.

namespace rowtide::debezium {

struct Signal {
  std::string topic;
  std::string key;
  std::string value;
  std::optional<int> partition;

  // Borrows from this and from the format.
  Record record(const Format& format) const;
};

Signal heartbeat_signal(const Format& format);
// About the initial snapshot. `type` is STARTED, COMPLETED and so on.
Signal notification_signal(const Format& format, const std::string& type,
                           std::map<std::string, std::string> details);

}  // namespace rowtide::debezium
