#include "api/routes/check_views.h"

#include <algorithm>
#include <utility>

#include "hub/pipelines/consequences.h"

namespace rowtide::api {

Schema preview_schema() {
  using namespace schema;
  const Schema entity = object(
      {{"table", string()},
       {"target", string()},
       {"to", string()},
       {"warnings", array(problem()), "What would be copied, overwritten, deleted or unmasked."}});
  return object({{"entities", array(entity), "Those of which there is something to say."},
                 {"problems", array(problem()), "The checks that failed."}})
      .named("Preview");
}

Json preview_view(const Preflight& preflight) {
  Json entities = Json::array();
  for (const Preflight::EntityPlan& plan : preflight.entities) {
    const std::vector<Problem> warnings = supervisor::consequences_in(plan);
    if (warnings.empty()) continue;
    entities.push_back({{"table", plan.entity.stream()},
                        {"target", plan.entity.config.target},
                        {"to", to_string(plan.entity.to)},
                        {"warnings", warnings}});
  }
  return {{"entities", entities}, {"problems", preflight.failures()}};
}

Schema checks_schema() {
  using namespace schema;
  const Schema check = object({{"subject", string(), "`source`, a target or an entity."},
                               {"name", string()},
                               {"outcome", choice({"passed", "warning", "failed"})},
                               {"problem", problem().or_null()}});
  return object({{"ok", boolean()}, {"checks", array(check.named("Check"))}}).named("Checks");
}

Json checks_view(Json checks) {
  const bool ok =
      std::ranges::none_of(checks, [](const Json& one) { return one.at("outcome") == "failed"; });
  return {{"ok", ok}, {"checks", std::move(checks)}};
}

}  // namespace rowtide::api
