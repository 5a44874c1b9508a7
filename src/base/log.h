#pragma once

#include <string>
#include <string_view>

#include "base/problem.h"

// Each line is about a subject, such as the source or an entity.

namespace rowtide::log {

// A log line before it is formatted.
struct Line {
  std::string_view level;
  std::string_view subject;
  std::string_view message;
  const Problem* problem = nullptr;  // If set, `message` is its summary.
};

// Sends all later lines to `write` in place of the default logger. Call it before any thread
// starts.
void divert(void (*write)(const Line&));
bool is_diverted();

// Makes this thread's subjects "PIPELINE/subject", for a log that many pipelines share.
// start_thread() passes the name on to new threads.
void set_pipeline(std::string name);
const std::string& pipeline();

void debug(std::string_view subject, std::string_view message);
void info(std::string_view subject, std::string_view message);
void warn(std::string_view subject, const Problem& problem);
// For a warning that hundreds of tables may have at once. Past the first few of its code in a
// minute, it says once that there are more, and logs those as debug lines.
void warn_sparingly(std::string_view subject, const Problem& problem);
void error(std::string_view subject, const Problem& problem);

}  // namespace rowtide::log
