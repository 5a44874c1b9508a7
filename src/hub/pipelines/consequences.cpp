#include "hub/pipelines/consequences.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include "mapping/hiding.h"

namespace rowtide::supervisor {
namespace {

constexpr auto consequence_codes = std::to_array<std::string_view>(
    {"entity.unmasks", "entity.needs_approval", "entity.will_delete", "entity.target_has_rows",
     "entity.will_copy"});

// A rule may name its column in another letter case, but the exact spelling comes first.
bool hides(const Entity& entity, const std::string& column, const Entity& earlier) {
  const std::vector<ColumnRule>& known = earlier.config.rules.columns;
  return std::ranges::any_of(entity.config.rules.columns, [&](const ColumnRule& rule) {
    const bool is_respelled = absl::EqualsIgnoreCase(rule.column, column) &&
                              std::ranges::count(known, rule.column, &ColumnRule::column) == 0;
    return is_hiding(rule) && (rule.column == column || is_respelled);
  });
}

// `earlier` are the entities that the same table had. One that has never run is also held against
// those of the other targets, since a mask on one target is easily taken for a mask on all.
void warn_of_unmasking(Preflight::EntityPlan& plan, std::vector<const Entity*> earlier) {
  const Entity& entity = plan.entity;
  const auto is_other = [&](const Entity* one) { return one->key() != entity.key(); };
  const auto own = std::ranges::find_if_not(earlier, is_other);
  if (own != earlier.end() && (*own)->desired.hold != "new") std::erase_if(earlier, is_other);

  std::set<std::string> columns;
  std::vector<std::string> causes;
  for (const Entity* one : earlier) {
    for (const ColumnRule& rule : one->config.rules.columns) {
      if (!is_hiding(rule) || hides(entity, rule.column, *one)) continue;
      if (!columns.insert(rule.column).second) continue;
      const char* how = rule.skip ? "left out" : "masked";
      causes.push_back(is_other(one)
                           ? fmt::format("`{}` is {} for {}.", rule.column, how, one->config.target)
                           : fmt::format("`{}` has been {} until now.", rule.column, how));
    }
  }
  if (columns.empty()) return;
  if (!entity.wildcard.empty()) {
    causes.push_back(
        fmt::format("With no entry of its own, the table falls to {}.", entity.wildcard));
  }
  plan.checks.push_back(Check::warning(
      "its masks hold",
      {.code = "entity.unmasks",
       .summary = fmt::format("The real values of {} in {} will be sent to {}.",
                              absl::StrJoin(columns, ", "), entity.stream(), entity.config.target),
       .cause = absl::StrJoin(causes, " "),
       .fix = "Unless you mean that, mask or skip them for this target."}));
}

}  // namespace

Preflight foresee(const Draft* before, const std::vector<Entity>& entities, PipelineState& state,
                  Purpose purpose, Stop stop) {
  Preflight preflight = check_entities(entities, state, purpose, stop);
  if (before == nullptr) return preflight;
  std::map<TableName, std::vector<const Entity*>> earlier;
  for (const Entity& entity : before->entities()) earlier[entity.config.table].push_back(&entity);
  for (Preflight::EntityPlan& plan : preflight.entities) {
    warn_of_unmasking(plan, earlier[plan.entity.config.table]);
  }
  return preflight;
}

std::vector<Problem> consequences_in(const Preflight::EntityPlan& plan) {
  const std::vector<Problem> warnings = problems_with(Check::Outcome::warning, plan.checks);
  std::vector<Problem> found;
  for (const std::string_view code : consequence_codes) {
    std::ranges::copy_if(warnings, std::back_inserter(found),
                         [&](const Problem& warning) { return warning.code == code; });
  }
  return found;
}

}  // namespace rowtide::supervisor
