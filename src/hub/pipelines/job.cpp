#include "hub/pipelines/job.h"

#include <algorithm>
#include <utility>

namespace rowtide::supervisor {
namespace {

// When a server is down, each of a thousand entities has a problem. The result has them all.
constexpr std::size_t most_job_problems = 10;

Json stored_keys(const std::set<EntityKey>& keys) {
  Json stored = Json::array();
  for (const auto& [table, target] : keys) {
    stored.push_back(Json::array({table.schema, table.name, target}));
  }
  return stored;
}

std::set<EntityKey> keys_in(const Json& stored) {
  std::set<EntityKey> keys;
  for (const Json& key : stored) keys.insert({{key.at(0), key.at(1)}, key.at(2)});
  return keys;
}

// Why the entity of an item of a result's "entities" did not end well.
std::optional<Problem> problem_in(const Json& outcome) {
  for (const char* key : {"problem", "unrepaired"}) {
    if (outcome.contains(key) && !outcome.at(key).is_null()) return outcome.at(key).get<Problem>();
  }
  return std::nullopt;
}

}  // namespace

void Job::conclude(Json outcome) {
  const bool went_well = outcome.at("ok");
  for (const Json& entity : outcome.value("entities", Json::array())) {
    if (went_well || problems.size() == most_job_problems) break;
    const std::optional<Problem> problem = problem_in(entity);
    if (problem && std::ranges::count(problems, *problem) == 0) problems.push_back(*problem);
  }
  if (!went_well && problems.empty() && kind != "verify") {
    problems.push_back({.code = "job.incomplete",
                        .summary = "Some entities did not get to the end.",
                        .fix = "Their statuses say why."});
  }
  state = problems.empty() ? State::done : State::failed;
  is_ok = went_well;
  result = std::make_shared<Json>(std::move(outcome));
}

void Job::interrupt() {
  state = State::interrupted;
  problems = {{.code = "job.interrupted",
               .summary = "The job was interrupted.",
               .cause = "Its hub stopped, or the pipeline moved to another.",
               .fix = kind == "copy" ? "Copy again. The target's tables may be part full."
                                     : "Start it again."}};
}

void to_json(Json& out, const Job& job) {
  out = {{"id", job.id},
         {"number", job.number},
         {"kind", job.kind},
         {"schedule", job.schedule},
         {"state", Job::state_names.at(static_cast<std::size_t>(job.state))},
         {"entities", stored_keys(job.entities)},
         {"outdated", stored_keys(job.outdated)},
         {"started", hub::to_text(job.started)},
         {"finished", job.finished ? Json(hub::to_text(*job.finished)) : Json()},
         {"problems", job.problems},
         {"result", job.result ? *job.result : Json()}};
}

void from_json(const Json& in, Job& job) {
  const auto* state = std::ranges::find(Job::state_names, in.at("state").get<std::string>());
  job = {.kind = in.at("kind"),
         .entities = keys_in(in.at("entities")),
         .id = in.at("id"),
         .number = in.at("number"),
         .schedule = in.at("schedule"),
         .state = static_cast<Job::State>(state - Job::state_names.begin()),
         .started = hub::time_of(in.at("started")),
         .problems = in.at("problems"),
         .outdated = keys_in(in.at("outdated"))};
  if (!in.at("finished").is_null()) job.finished = hub::time_of(in.at("finished"));
  if (in.at("result").is_null()) return;
  job.result = std::make_shared<Json>(in.at("result"));
  job.is_ok = job.result->at("ok").get<bool>();
}

bool has_any_of(const Job& job, const std::set<EntityKey>& keys) {
  return std::ranges::any_of(keys,
                             [&](const EntityKey& key) { return job.entities.contains(key); });
}

std::set<EntityName> names_of(const std::set<EntityKey>& keys) {
  std::set<EntityName> names;
  for (const EntityKey& key : keys) names.emplace(to_string(key.table), key.target);
  return names;
}

EntityName name_in(const Json& outcome) { return {outcome.at("table"), outcome.at("target")}; }

std::set<EntityName> names_at_fault(const Job& job) {
  if (!job.result) return names_of(job.entities);
  std::set<EntityName> names;
  for (const Json& outcome : job.result->value("entities", Json::array())) {
    if (problem_in(outcome)) names.insert(name_in(outcome));
  }
  return names;
}

std::map<EntityKey, Problem> failed_copies(const Job& job) {
  if (job.kind != "copy" || job.problems.empty()) return {};
  std::map<EntityName, std::optional<Problem>> outcomes;
  if (job.result) {
    for (const Json& outcome : job.result->at("entities")) {
      outcomes[name_in(outcome)] = problem_in(outcome);
    }
  }
  std::map<EntityKey, Problem> failed;
  for (const EntityKey& key : job.entities) {
    const std::optional<Problem> reason =
        job.result ? outcomes[{to_string(key.table), key.target}] : job.problems.front();
    if (!reason || job.outdated.contains(key)) continue;
    failed[key] = *reason;
  }
  return failed;
}

}  // namespace rowtide::supervisor
