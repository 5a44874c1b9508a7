#include "api/server/route.h"

#include <utility>

namespace rowtide::api {

Reply Reply::none() { return {}; }

Reply Reply::json(const Json& body) {
  return text(hub::to_line(body) + "\n").with_header("Content-Type", "application/json");
}

Reply Reply::text(std::string body) { return {{.status = 0, .body = std::move(body)}}; }

Reply Reply::events(std::shared_ptr<http::EventStream> stream) {
  return Reply{{.status = 0, .events = std::move(stream)}}
      .with_header("Content-Type", "text/event-stream")
      .with_header("X-Accel-Buffering", "no");  // Keeps nginx from buffering the events.
}

Reply Reply::with_status(int other) && {
  response.status = other;
  return std::move(*this);
}

Reply Reply::with_header(std::string name, std::string value) && {
  response.headers.emplace_back(std::move(name), std::move(value));
  return std::move(*this);
}

}  // namespace rowtide::api
