#include "hub/pipelines/consequences.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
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

// `earlier` are the entities that the same table had. An entity that has never run is also
// compared with the other targets' entities, since a mask on one target is easily taken for a mask
// on all.
void warn_of_unmasking(Preflight::EntityPlan& plan, std::vector<const Entity*> earlier) {
  const Entity& entity = plan.entity;
  const auto is_other = [&](const Entity* one) { return one->key() != entity.key(); };
  const auto own = std::ranges::find_if_not(earlier, is_other);
  if (own != earlier.end() && (*own)->desired.hold != Hold::added) std::erase_if(earlier, is_other);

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

// A problem's summary names the table that it is about, as a word of its own.
bool is_about(const Problem& problem, const TableName& table) {
  const std::string words =
      fmt::format(" {} ", std::string(absl::StripSuffix(problem.summary, ".")));
  const std::string name = ' ' + to_string(table);
  return words.contains(name + ' ') || words.contains(name + ',');
}

}  // namespace

void assign_source_checks(Preflight& preflight) {
  if (preflight.systems.empty()) return;
  std::erase_if(preflight.systems.front().checks, [&](const Check& check) {
    if (check.outcome == Check::Outcome::passed) return false;
    bool is_assigned = false;
    for (Preflight::EntityPlan& plan : preflight.entities) {
      if (!is_about(check.problem, plan.entity.config.table)) continue;
      if (std::ranges::count(plan.checks, check.problem, &Check::problem) == 0) {
        plan.checks.push_back(check);
      }
      is_assigned = true;
    }
    return is_assigned;
  });
}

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

namespace {

// An entity's source table or target table.
struct TableLocation {
  const Connector* connector = nullptr;
  const Endpoint* endpoint = nullptr;
  TableName table;
  std::string identity;  // Empty until the entity has run.
};

struct Flow {
  TableLocation from;
  TableLocation to;
};

std::vector<Flow> flows_of(const Draft& draft) {
  const PipelineConfig& config = draft.config();
  std::vector<Flow> flows;
  for (const Entity& entity : draft.entities()) {
    const auto target =
        std::ranges::find(config.targets, entity.config.target, &TargetConfig::name);
    Flow flow{{config.source.connector, &config.source.endpoint, entity.config.table},
              {target->connector, &target->endpoint, entity.to}};
    if (const auto record = draft.record_of(entity); record && record->shape) {
      flow.from.identity = record->shape->source.revision.identity;
      flow.to.identity = record->shape->target_identity;
    }
    flows.push_back(std::move(flow));
  }
  return flows;
}

// A server can have several addresses, so the tables' identities count too, where they are known.
bool feeds(const TableLocation& written, const TableLocation& read) {
  if (written.connector != read.connector || written.table.name != read.table.name) return false;
  if (!written.identity.empty() && written.identity == read.identity) return true;
  // A target with no schemas keeps its tables in the database, which a source names as a schema.
  const bool is_same_place = written.table.schema.empty()
                                 ? written.endpoint->database == read.table.schema
                                 : written.endpoint->database == read.endpoint->database &&
                                       written.table.schema == read.table.schema;
  const auto& hosts = written.endpoint->hosts;
  const auto is_same_host = [](const Host& one, const Host& other) {
    return one.name == other.name && one.port == other.port;
  };
  return is_same_place &&
         std::ranges::find_first_of(hosts, read.endpoint->hosts, is_same_host) != hosts.end();
}

std::optional<TableName> table_in_loop(const std::vector<Flow>& ours, const Draft& other) {
  for (const Flow& back : flows_of(other)) {
    for (const Flow& out : ours) {
      if (feeds(out.to, back.from) && feeds(back.to, out.from)) return out.from.table;
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Check> check_for_loops(const Draft& draft, const Supervisor& all) {
  const std::vector<Flow> ours = flows_of(draft);
  std::vector<Check> checks;
  for (const auto& pipeline : all.all()) {
    const std::optional<Draft> other = pipeline->stored.draft_if_loadable();
    if (!other || other->config().name == draft.config().name ||
        (draft.config().recursion_protection && other->config().recursion_protection)) {
      continue;
    }
    const std::optional<TableName> table = table_in_loop(ours, *other);
    if (!table) continue;
    checks.push_back(Check::warning(
        "no pipeline sends its changes back",
        {.code = "pipeline.loop",
         .summary = fmt::format("The pipeline {} sends {} back to this one's source, so changes "
                                "would echo between them.",
                                other->config().name, to_string(*table)),
         .fix = "Set `recursion_protection: true` on both pipelines."}));
  }
  return checks;
}

}  // namespace rowtide::supervisor
