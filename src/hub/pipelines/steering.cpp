#include "hub/pipelines/steering.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/random_id.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

// A wildcard takes no restart request, which is not meant for the tables that it finds later.
void change_desired_states(Draft& draft, const Chosen& chosen, const auto& change) {
  std::map<EntityKey, DesiredState> desired_states;
  for (const Entity& entity : draft.entities()) {
    if (chosen.entities.contains(entity.key()))
      change(desired_states[entity.key()] = entity.desired);
  }
  for (const EntityKey& wildcard : chosen.wildcards) {
    change(desired_states[wildcard] = draft.spec().desired_states.at(wildcard));
    desired_states[wildcard].restart.reset();
  }
  draft.set_desired_states(desired_states);
}

std::map<std::string, std::string> speed_of(const EntityConfig& config) {
  constexpr std::array methods{"auto", "standard", "bulk"};
  return {{"copy.readers", std::to_string(config.copy.readers)},
          {"copy.writers", std::to_string(config.copy.writers)},
          {"copy.method", methods.at(static_cast<std::size_t>(config.copy.method))},
          {"changes.method", methods.at(static_cast<std::size_t>(config.changes.method))}};
}

// The keys of the chosen entities, with a wildcard in place of all of its tables.
std::set<EntityKey> fewest_entries(const Draft& draft, const Chosen& chosen) {
  std::set<EntityKey> keys = chosen.wildcards;
  for (const Entity& entity : draft.entities()) {
    const bool is_covered =
        !entity.wildcard.empty() && chosen.wildcards.contains(*draft.wildcard_over(entity.key()));
    if (chosen.entities.contains(entity.key()) && !is_covered) keys.insert(entity.key());
  }
  return keys;
}

}  // namespace

void start(Draft& draft, const Chosen& chosen, const StartOptions& options) {
  using enum StartOptions::From;
  const RestartRequest restart{.id = random_id(),
                               .start = options.from == now ? Start::now : Start::full_copy,
                               .existing = options.existing};
  change_desired_states(draft, chosen, [&](DesiredState& desired) {
    desired.hold = Hold::none;
    if (options.from != where_stopped) desired.restart = restart;
  });
}

void start_new(Draft& draft) {
  change_desired_states(draft, draft.choose({}), [](DesiredState& desired) {
    if (desired.hold == Hold::added) desired.hold = Hold::none;
  });
}

void pause(Draft& draft, const Chosen& chosen) {
  change_desired_states(draft, chosen, [](DesiredState& desired) {
    if (desired.hold == Hold::none) desired.hold = Hold::paused;
  });
}

void resync(Draft& draft, const Chosen& chosen) {
  const DesiredState fresh{.restart = RestartRequest{.id = random_id(), .is_resync = true}};
  change_desired_states(draft, chosen, [&](DesiredState& desired) { desired = fresh; });
}

void set_speed(Draft& draft, const Chosen& chosen,
               const std::map<std::string, std::string>& speed) {
  Chosen differing;
  for (const Entity& entity : draft.entities_in(chosen.entities)) {
    if (std::ranges::includes(speed_of(entity.config), speed)) continue;
    differing.entities.insert(entity.key());
    if (entity.wildcard.empty()) continue;
    const EntityKey wildcard = *draft.wildcard_over(entity.key());
    if (chosen.wildcards.contains(wildcard)) differing.wildcards.insert(wildcard);
  }
  if (differing.entities.empty()) return;
  draft.edit_entries([&](Entries& entries) {
    entries.edit(fewest_entries(draft, differing), [&](Element& entry) {
      for (const auto& [name, value] : speed) tree::put(entry, name, tree::scalar(value));
      return true;
    });
  });
}

void patch_entries(Draft& draft, const Chosen& chosen, const Json& patch, Variables given) {
  const auto merge = [&](Element& entry) {
    Json merged = tree::to_json(entry);
    merged.merge_patch(patch);
    for (const char* kept : {"table", "target"}) {
      merged.erase(kept);
      if (const Element* value = tree::find(entry, kept)) merged[kept] = tree::to_json(*value);
    }
    entry = tree::from_json(merged);
    return true;
  };
  draft.edit_entries([&](Entries& entries) { entries.edit(chosen.entities, merge); },
                     std::move(given));
}

void remove_entries(Draft& draft, const Selectors& selectors) {
  // A wildcard is removed only if a selector names it, and not when its last table is removed.
  Selectors patterns = selectors;
  std::erase_if(patterns, [](const Selector& one) { return !one.table.name.empty(); });
  Chosen chosen = draft.choose(selectors);
  chosen.wildcards = patterns.empty() ? std::set<EntityKey>() : draft.choose(patterns).wildcards;
  draft.edit_entries([&](Entries& entries) {
    entries.edit(fewest_entries(draft, chosen), [](Element&) { return false; });
  });

  // Twice, for a table that both its schema's wildcard and `*.*` would take.
  for (int round = 0; round < 2; ++round) {
    std::map<EntityKey, std::vector<TableName>> returning;
    for (const EntityKey& key : chosen.entities) {
      if (const auto wildcard = draft.wildcard_over(key)) returning[*wildcard].push_back(key.table);
    }
    if (returning.empty()) return;
    draft.edit_entries([&](Entries& entries) {
      for (const auto& [wildcard, tables] : returning) entries.exclude(wildcard, tables);
    });
  }
}

}  // namespace rowtide::supervisor
