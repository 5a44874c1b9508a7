#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <string>

#include "base/problem.h"

namespace rowtide {

using Json = nlohmann::ordered_json;

void to_json(Json& out, const Problem& problem);
void from_json(const Json& in, Problem& problem);

}  // namespace rowtide

namespace rowtide::hub {

using Time = std::chrono::sys_seconds;

Time now();
// As "2026-01-31T09:00:00Z".
std::string to_text(Time time);
Time time_of(const Json& text);

// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_line(const Json& json);

}  // namespace rowtide::hub
