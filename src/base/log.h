#pragma once

#include <string>
#include <string_view>

#include "base/problem.h"

// One line about a subject: the source, or an entity.

namespace rowtide::log {

struct Line {
  std::string_view level;
  std::string_view subject;
  std::string_view message;
  const Problem* problem = nullptr;  // If there is one, the message is its summary.
};

// Sends the lines to `write`, in their parts, from now on. Call it before any thread starts.
void divert(void (*write)(const Line&));
bool is_diverted();

// Where many pipelines share a log, this thread's subjects become "PIPELINE/subject". A thread that
// starts another passes its own on.
void set_pipeline(std::string name);
const std::string& pipeline();

void debug(std::string_view subject, std::string_view message);
void info(std::string_view subject, std::string_view message);
void warn(std::string_view subject, const Problem& problem);
void error(std::string_view subject, const Problem& problem);

}  // namespace rowtide::log
