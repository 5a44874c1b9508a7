#include "api/routes/chapter.h"

#include <utility>

namespace rowtide::api {

void Chapter::add(Route route, std::function<Reply(Supervisor&, Call&)> handle) const {
  route.path.insert(0, "/api/v1");
  route.tag = tag;
  if (!route.home) {
    route.home = [](const Call& call) {
      return call.path.contains("pipeline") ? call.path.at("pipeline") : std::string();
    };
  }
  route.handle = [&all = supervisor, inner = std::move(handle)](Call& call) {
    return inner(all, call);
  };
  routes.push_back(std::move(route));
}

void Chapter::add_for_pipeline(Route route, PipelineHandler handle) const {
  route.path.insert(0, "/pipelines/{pipeline}");
  add(std::move(route), [inner = std::move(handle)](Supervisor& all, Call& call) {
    return inner(*all.at(call.path.at("pipeline")), call);
  });
}

}  // namespace rowtide::api
