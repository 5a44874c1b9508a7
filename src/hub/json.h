#pragma once

#include <chrono>
#include <cstddef>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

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

inline constexpr std::size_t json_depth_limit = 32;
inline constexpr std::size_t json_keys_limit = 4096;  // Of one object.

// Reads what a client sent, within the limits. Throws http::Refusal.
Json parse_json(std::string_view text);

}  // namespace rowtide::hub
