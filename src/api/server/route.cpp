#include "api/server/route.h"

#include <fmt/core.h>

namespace rowtide::hub {

Reply Reply::none() { return {}; }

Reply Reply::json(const Json& body) {
  return text(to_line(body) + "\n").with_header("Content-Type", "application/json");
}

Reply Reply::text(std::string body) { return {{.status = 0, .body = std::move(body)}}; }

Reply Reply::events(std::shared_ptr<http::EventStream> stream) {
  return Reply{{.status = 0, .events = std::move(stream)}}
      .with_header("Content-Type", "text/event-stream")
      .with_header("X-Accel-Buffering", "no");  // Or nginx holds the events back.
}

Reply Reply::with_status(int other) && {
  response.status = other;
  return std::move(*this);
}

Reply Reply::with_header(std::string name, std::string value) && {
  response.headers.emplace_back(std::move(name), std::move(value));
  return std::move(*this);
}

http::Refusal not_found(const std::string& kind, const std::string& name) {
  return {404,
          {.code = kind + ".not_found",
           .summary = fmt::format("There is no {} {}.", kind, name),
           .fix = "Check the name against the list."}};
}

http::Refusal already_exists(const std::string& kind, const std::string& name) {
  return {409,
          {.code = kind + ".exists",
           .summary = fmt::format("The {} {} exists already.", kind, name),
           .fix = "Change that one, or choose another name."}};
}

}  // namespace rowtide::hub
