#include "hub/pipelines/review.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "engine/pipeline/lane_set.h"
#include "hub/errors.h"
#include "hub/pipelines/scheduled_jobs.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

Element document_with_secrets(const Draft& draft) {
  return with_secrets(draft.spec().definition, draft.policy().own.connectors);
}

bool is_undisturbed(const Entity& before, const Entity& after) {
  const auto parts = [](const Entity& one) {
    return std::tie(one.id, one.config, one.desired, one.shares_table, one.clash);
  };
  return parts(before) == parts(after);
}

std::map<EntityKey, const Entity*> by_key(const Draft* draft) {
  std::map<EntityKey, const Entity*> entities;
  if (draft == nullptr) return entities;
  for (const Entity& entity : draft->entities()) entities[entity.key()] = &entity;
  return entities;
}

struct ChangedConnections {
  bool source = false;
  std::set<std::string> targets;
};

ChangedConnections check_connections(const Draft* before, const Draft& after, Stop stop) {
  const Element earlier = before == nullptr ? Element() : document_with_secrets(*before);
  Element document = document_with_secrets(after);
  std::vector<Check> checks;
  ChangedConnections changed;
  for (const End& end : ends_of(document)) {
    const Element* known = end.in(earlier);
    if (known != nullptr && tree::equal(*known, *end.node)) continue;
    changed.source |= end.is_source;
    if (!end.is_source) changed.targets.insert(end.node->key);
    const Systems& systems = after.systems();
    std::ranges::move(end.is_source ? systems.source().check_connection(stop)
                                    : systems.target(end.node->key).check_connection(stop),
                      std::back_inserter(checks));
  }
  require_passed(checks);
  return changed;
}

std::vector<EntityConfig> wildcards_in(const Draft* draft) {
  std::vector<EntityConfig> found;
  if (draft == nullptr) return found;
  std::ranges::copy_if(draft->config().entities, std::back_inserter(found),
                       &EntityConfig::is_wildcard);
  return found;
}

bool is_open(const Draft* draft, const EntityKey& wildcard) {
  if (draft == nullptr) return false;
  const auto found = draft->spec().desired_states.find(wildcard);
  return found != draft->spec().desired_states.end() && found->second.hold == Hold::none;
}

void require_following(const Draft& draft) {
  const auto runs = [](const auto& entry) { return entry.second.hold == Hold::none; };
  if (draft.config().follows || std::ranges::none_of(draft.spec().desired_states, runs)) return;
  throw hub::Conflict({.code = "pipeline.copy_only",
                       .summary = "With `follow: false`, no entity can follow changes.",
                       .fix = "Pause those that do, and copy only; or remove the setting."});
}

// Whether an entity that begins would empty its table without an earlier confirmation. A saved
// restart request was confirmed when it was made.
bool newly_empties(const Entity* before, const LaneSet::NewLane& new_lane) {
  const Entity& entity = new_lane.entity;
  if (entity.config.existing != Existing::empty || entity.config.start == Start::now) return false;
  if (entity.desired.restart) {
    return before == nullptr || before->desired.restart != entity.desired.restart;
  }
  if (new_lane.record && !new_lane.record->resync_reason.empty()) return false;
  return before == nullptr || before->is_held() || before->config.existing != Existing::empty;
}

}  // namespace

void review(const Draft* before, Draft& after, Emptying emptying, PipelineState& state, Stop stop) {
  require_following(after);
  const bool has_other_source = check_connections(before, after, stop).source;
  const std::vector<EntityConfig> wildcards = wildcards_in(&after);
  if (has_other_source || wildcards != wildcards_in(before)) after.look_for_tables(stop);

  const std::map<EntityKey, const Entity*> known = by_key(before);
  std::vector<Entity> to_follow;
  std::vector<Entity> on_hold;
  std::vector<std::string> emptied;
  for (const Entity& entity : after.entities()) {
    const Entity* earlier = known.contains(entity.key()) ? known.at(entity.key()) : nullptr;
    if (earlier != nullptr && is_undisturbed(*earlier, entity)) continue;
    const LaneSet::NewLane new_lane{entity, after.record_of(entity)};
    if (new_lane.begins() && newly_empties(earlier, new_lane)) emptied.push_back(entity.id);
    if (new_lane.begins() || earlier == nullptr || earlier->config.rules != entity.config.rules ||
        earlier->clash != entity.clash) {
      (new_lane.needs_changes() ? to_follow : on_hold).push_back(entity);
    }
  }
  // A wildcard that matches nothing yet would still empty the tables that it finds later.
  for (const EntityConfig& entry : wildcards) {
    const EntityKey key = key_of(entry, after.systems().source());
    const bool is_opened = is_open(&after, key) && !is_open(before, key);
    if (is_opened && entry.existing == Existing::empty && after.entities().empty()) {
      emptied.push_back(label(key));
    }
  }
  for (const std::string& id : review_schedules(before, after)) {
    emptied.push_back(id + ", at each run of a schedule");
  }
  require_fit(to_follow, state, Purpose::follow, stop);
  require_fit(on_hold, state, Purpose::copy_only, stop);
  require_confirmed(emptied, emptying);
}

std::vector<Entity> affected_entities(const Draft* before, Draft& after, Stop stop) {
  const ChangedConnections changed = check_connections(before, after, stop);
  if (changed.source || wildcards_in(&after) != wildcards_in(before)) after.look_for_tables(stop);
  const std::map<EntityKey, const Entity*> known = by_key(before);
  std::vector<Entity> affected;
  std::ranges::copy_if(after.entities(), std::back_inserter(affected), [&](const Entity& entity) {
    const auto earlier = known.find(entity.key());
    return changed.source || changed.targets.contains(entity.config.target) ||
           earlier == known.end() || !is_undisturbed(*earlier->second, entity);
  });
  return affected;
}

bool have_same_systems(const Draft& one, const Draft& other) {
  const auto systems_of = [](const Draft& draft) {
    Element document = document_with_secrets(draft);
    tree::erase(document, "entities");
    tree::erase(document, "defaults");
    tree::erase(document, "schedules");
    return document;
  };
  return tree::equal(systems_of(one), systems_of(other));
}

std::set<EntityKey> disturbed_entities(const Draft& before, const Draft& after) {
  const std::map<EntityKey, const Entity*> remaining = by_key(&after);
  std::set<EntityKey> keys;
  for (const Entity& entity : before.entities()) {
    const auto found = remaining.find(entity.key());
    if (found == remaining.end() || !is_undisturbed(entity, *found->second)) {
      keys.insert(entity.key());
    }
  }
  return keys;
}

Preflight require_fit(const std::vector<Entity>& entities, PipelineState& state, Purpose purpose,
                      Stop stop) {
  Preflight preflight = check_entities(entities, state, purpose, stop, Forecasts::left_out);
  for (Preflight::EntityPlan& plan : preflight.entities) {
    std::erase_if(plan.checks,
                  [&](const Check& check) { return is_dropped(plan.entity, check.problem); });
    if (plan.entity.config.existing != Existing::empty || plan.entity.may_empty) continue;
    plan.checks.push_back(Check::failed(
        "its target may be emptied",
        {.code = "config.emptying_forbidden",
         .summary =
             fmt::format("Target {} has `allow_emptying: false`.", plan.entity.config.target),
         .fix = "Merge, or allow emptying on the target."}));
  }
  if (auto failures = preflight.failures(); !failures.empty()) throw Error(std::move(failures));
  return preflight;
}

void require_hold(const std::vector<Entity>& entities, bool is_held) {
  for (const Entity& entity : entities) {
    if (entity.is_held() == is_held) continue;
    throw hub::Conflict(
        {.code = is_held ? "entity.running" : "entity.on_hold",
         .summary = fmt::format("{} is {}.", entity.id, is_held ? "running" : "on hold"),
         .fix = is_held ? "Pause it first." : "Start it first, or name only other tables."});
  }
}

void require_confirmed(const std::vector<std::string>& emptied, Emptying emptying) {
  if (emptied.empty() || emptying == Emptying::confirmed) return;
  constexpr std::size_t most_named = 20;
  const std::span named = std::span(emptied).first(std::min(most_named, emptied.size()));
  throw hub::Conflict(
      {.code = "entity.emptying_unconfirmed",
       .summary = fmt::format("This would delete all rows of {} target table{}.", emptied.size(),
                              emptied.size() == 1 ? "" : "s"),
       .cause = absl::StrJoin(named, "\n"),
       .fix = "Repeat it with `confirm_empty` (--confirm-empty), or merge instead."});
}

}  // namespace rowtide::supervisor
