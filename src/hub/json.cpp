#include "hub/json.h"

#include <absl/time/time.h>

namespace rowtide {

void to_json(Json& out, const Problem& problem) {
  out = {{"code", problem.code},
         {"summary", problem.summary},
         {"cause", problem.cause},
         {"fix", problem.fix}};
}

void from_json(const Json& in, Problem& problem) {
  problem = {in.at("code"), in.at("summary"), in.at("cause"), in.at("fix")};
}

}  // namespace rowtide

namespace rowtide::hub {
namespace {

constexpr const char* time_format = "%E4Y-%m-%dT%H:%M:%SZ";

}  // namespace

Time now() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

std::string to_text(Time time) {
  return absl::FormatTime(time_format, absl::FromChrono(time), absl::UTCTimeZone());
}

Time time_of(const Json& text) {
  absl::Time time;
  absl::ParseTime(time_format, text.get<std::string>(), &time, nullptr);
  return Time(std::chrono::seconds(absl::ToUnixSeconds(time)));
}

std::string to_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rowtide::hub
