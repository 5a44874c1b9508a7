#include "hub/pipelines/loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>

namespace rowtide::supervisor {
namespace {

// One end of an entity.
struct Spot {
  const Connector* connector = nullptr;
  const Endpoint* endpoint = nullptr;
  TableName table;
  std::string identity;  // Empty until the entity has run.
};

struct Flow {
  Spot from;
  Spot to;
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
bool feeds(const Spot& written, const Spot& read) {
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
    const std::optional<Draft> other = pipeline->draft_if_loadable();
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
