#include "engine/pipeline/preflight.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <iterator>
#include <map>
#include <set>

#include "base/nearest.h"
#include "base/threads.h"
#include "engine/capture/capture.h"
#include "engine/reload/checkpoint_table.h"
#include "engine/rules/rule_keeper.h"
#include "engine/safety/forecast.h"
#include "sdk/checks.h"

namespace rowtide {
namespace {

constexpr std::size_t checking_threads = 4;
// The time allowed for counting the rows of all entities. Forecasts made after it have no counts.
constexpr std::chrono::seconds counting_time{10};

bool all_passed(const std::vector<Check>& checks) {
  return std::ranges::count(checks, Check::Outcome::failed, &Check::outcome) == 0;
}

// Builds up a Preflight.
class Checker {
 public:
  Checker(std::span<const EntityRecord> records, SourceNeeds needs)
      : records_(records), needs_(std::move(needs)) {
    result_.systems.push_back({"source"});
  }

  std::vector<Check>& source_checks() { return result_.systems.front().checks; }

  void reach_target(const std::string& name, Target& target, Stop stop) {
    if (is_reachable_.contains(name)) return;
    result_.systems.push_back({name, target.check_connection(stop)});
    is_reachable_[name] = all_passed(result_.systems.back().checks);
  }

  void check_entities(const std::vector<Entity>& entities, Source& source, Stop stop) {
    std::set<TableName> tables;
    for (const Entity& entity : entities) {
      reach_target(entity.config.target, *entity.target, stop);
      tables.insert(entity.config.table);
      result_.entities.push_back({entity});
    }
    const auto schemas =
        by_table_name(source.catalog().describe(std::vector(tables.begin(), tables.end()), stop));

    const RecordFinder finder(entities, records_);
    std::vector<std::optional<Selection>> selections(entities.size());
    const auto check_one = [&](std::size_t index, Stop thread_stop) {
      Preflight::EntityPlan& plan = result_.entities[index];
      attempt("its tables can be mapped", plan.checks, [&] {
        const auto schema = schemas.find(plan.entity.config.table);
        if (schema == schemas.end()) throw Error(table_missing(plan.entity.config.table));
        const auto record = finder.of(plan.entity);
        selections[index] =
            map_entity(plan, schema->second, record ? record->shape : std::nullopt, thread_stop);
      });
    };
    for_each_in_parallel(entities.size(), checking_threads, check_one, stop);

    for (std::size_t index = 0; index < selections.size(); ++index) {
      if (!selections[index]) continue;
      Preflight::EntityPlan& plan = result_.entities[index];
      plan.is_refused_alone =
          !plan.entity.wildcard.empty() &&
          cannot_name_rows(*selections[index], schemas.at(plan.entity.config.table));
      if (!plan.is_refused_alone) {
        needs_.selections.push_back(std::move(*selections[index]));
      } else if (all_passed(plan.checks)) {
        SourceNeeds alone = needs_;
        alone.selections = {std::move(*selections[index])};
        for (Check& check : source.check(alone, stop)) {
          if (check.outcome == Check::Outcome::failed) plan.checks.push_back(std::move(check));
        }
      }
    }
    std::ranges::move(source.check(needs_, stop), std::back_inserter(source_checks()));
    result_.needs = needs_;
  }

  void add_forecasts(PipelineState& state, Stop stop) {
    Store* store = state.has_store() ? &state.store() : nullptr;
    const auto records = store != nullptr ? store->entities() : std::vector<EntityRecord>{};
    std::vector<Entity> entities;
    for (const auto& plan : result_.entities) entities.push_back(plan.entity);
    const RecordFinder finder(entities, records);
    const auto until = std::chrono::steady_clock::now() + counting_time;
    const auto add_one = [&](std::size_t index, Stop thread_stop) {
      Preflight::EntityPlan& plan = result_.entities[index];
      if (!plan.table_plan) return;
      const RowCounter counter(
          std::filesystem::temp_directory_path(),
          std::chrono::ceil<std::chrono::milliseconds>(until - std::chrono::steady_clock::now()));
      const EntityRecord record = finder.of(plan.entity).value_or(EntityRecord{});
      const bool follows = needs_.follows_changes || plan.entity.is_held();
      try {
        std::ranges::move(
            forecast(plan.entity, *plan.table_plan, record, follows, store, counter, thread_stop),
            std::back_inserter(plan.checks));
      } catch (const Error& error) {
        plan.checks.push_back(Check::warning("its rows can be counted", error.problem()));
      }
    };
    for_each_in_parallel(entities.size(), checking_threads, add_one, stop);
  }

  Preflight result() && { return std::move(result_); }

 private:
  bool cannot_name_rows(const Selection& selection, const TableSchema& schema) const {
    return !selection.is_reloaded && ((selection.key.empty() && selection.needs_key) ||
                                      (schema.hides_edits && needs_.follows_changes));
  }

  Selection map_entity(Preflight::EntityPlan& plan, const TableSchema& schema,
                       const Shared<SavedSchema>& before, Stop stop) const {
    if (!is_reachable_.at(plan.entity.config.target)) {
      Mapping partial = map_source_side(plan.entity, schema, before, stop);
      plan.checks = std::move(partial.checks);
      return partial.selection;
    }
    const TablePlan& table_plan =
        plan.table_plan.emplace(plan_table(plan.entity, schema, before, stop));
    plan.checks = table_plan.checks;
    if (table_plan.usable()) plan.checks.push_back(Check::passed("its tables can be mapped"));
    if (table_plan.usable() && needs_.follows_changes)
      plan_checkpoint_table(plan.entity, *plan.table_plan, plan.checks, stop);
    return table_plan.mapping.selection;
  }

  std::span<const EntityRecord> records_;
  SourceNeeds needs_;
  std::map<std::string, bool> is_reachable_;
  Preflight result_;
};

std::vector<Check> check_wildcards(const PipelineConfig& config, const Source& source,
                                   const std::vector<Entity>& entities, bool has_run) {
  std::vector<Check> checks;
  for (const EntityConfig& entry : config.entities) {
    if (!entry.is_wildcard()) continue;
    const std::string schema =
        entry.table.schema.empty() ? source.traits().default_schema : entry.table.schema;
    if (std::ranges::any_of(entities, [&](const Entity& entity) {
          return covers(entry, entity.config.table, source);
        })) {
      continue;
    }
    // The wildcard may be meant for future tables, so it fails only a new pipeline with no entity.
    const auto report = entities.empty() && !has_run ? Check::failed : Check::warning;
    checks.push_back(
        report("wildcards match tables",
               {.code = "source.no_tables",
                .summary = fmt::format("No table matches {}.*.", schema),
                .fix = "Check the schema's name, any patterns, and the database in the URL."}));
  }
  return checks;
}

// A misspelt exclusion would let through the very table that it was to keep back.
std::vector<Check> check_exclusions(std::span<const TableName> excluded, Source& source,
                                    bool has_run, Stop stop) {
  std::vector<Check> checks;
  if (excluded.empty()) return checks;
  const std::vector<TableName> tables = source.catalog().list_tables(stop);
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const TableName& table : tables) names.push_back(to_string(table));
  for (const TableName& typed : excluded) {
    const bool is_anywhere = typed.schema.empty() || typed.schema == any_schema;
    const auto is_named = [&](const TableName& table) {
      return (is_anywhere || table.schema == typed.schema) &&
             (typed.name.empty() || table.name == typed.name);
    };
    if (std::ranges::any_of(tables, is_named)) continue;
    const std::string shown = typed.name.empty() ? typed.schema + ".*" : to_string(typed);
    const std::string likely =
        nearest(is_anywhere ? source.traits().default_schema + '.' + typed.name : shown, names);
    checks.push_back((has_run ? Check::warning : Check::failed)(
        "exclusions match tables",
        {.code = "source.no_tables",
         .summary = fmt::format("--exclude {} matches no table.", shown),
         .cause = likely.empty() ? "" : fmt::format("The nearest is {}.", likely),
         .fix = "Correct it or remove it. A name with capitals goes in double quotes, as in "
                "--exclude '\"Users\"'."}));
  }
  return checks;
}

}  // namespace

std::vector<Problem> Preflight::failures(Scope scope) const {
  std::vector<Problem> all;
  const auto add = [&](const std::vector<Check>& checks) {
    for (Problem& problem : problems_with(Check::Outcome::failed, checks)) {
      if (std::ranges::find(all, problem) == all.end()) all.push_back(std::move(problem));
    }
  };
  for (const Subject& system : systems) add(system.checks);
  // With no other table there is nothing to start.
  const bool takes_all =
      scope == Scope::all || std::ranges::all_of(entities, &EntityPlan::is_refused_alone);
  for (const EntityPlan& plan : entities) {
    if (takes_all || !plan.is_refused_alone) add(plan.checks);
  }
  return all;
}

Preflight run_preflight(const PipelineConfig& config, const Systems& systems, PipelineState& state,
                        Purpose purpose, Stop stop, Forecasts forecasts) {
  const bool has_run = state.has_store() && state.store().pipeline();
  const auto records = has_run ? state.store().entities() : std::vector<EntityRecord>{};
  if (state.has_store()) systems.rules().recall(state.store());
  Checker checker(records, {.follows_changes = purpose == Purpose::follow,
                            .owns_log_reader = has_run,
                            .log_hold = has_run ? saved_hold(state.store()).name : ""});
  Source& source = systems.source();
  checker.source_checks() = source.check_connection(stop);
  // On a hub, a target counts only once an entity goes there.
  if (config.desired_states.empty()) {
    for (const TargetConfig& target : config.targets) {
      checker.reach_target(target.name, systems.target(target.name), stop);
    }
  }
  if (all_passed(checker.source_checks())) {
    std::vector<Check> more;
    attempt("its tables can be described", more, [&] {
      std::vector<Entity> entities = resolve_entities(config, systems, records, stop);
      more = check_wildcards(config, source, entities, has_run);
      std::ranges::move(check_exclusions(config.excluded, source, has_run, stop),
                        std::back_inserter(more));
      std::erase_if(entities, [](const Entity& entity) { return entity.is_held(); });
      checker.check_entities(entities, source, stop);
    });
    std::ranges::move(more, std::back_inserter(checker.source_checks()));
  }
  if (forecasts == Forecasts::made) checker.add_forecasts(state, stop);
  return std::move(checker).result();
}

Preflight check_entities(const std::vector<Entity>& entities, PipelineState& state, Purpose purpose,
                         Stop stop, Forecasts forecasts) {
  if (entities.empty()) return {};
  const std::vector<EntityRecord> records = state.store().entities();
  Checker checker(records, {.follows_changes = purpose == Purpose::follow,
                            .owns_log_reader = state.store().pipeline().has_value(),
                            .log_hold = saved_hold(state.store()).name});
  Source& source = *entities.front().source;
  checker.source_checks() = source.check_connection(stop);
  if (all_passed(checker.source_checks())) {
    checker.check_entities(with_inherited_rules(entities, records, state.store(), stop), source,
                           stop);
  }
  if (forecasts == Forecasts::made) checker.add_forecasts(state, stop);
  return std::move(checker).result();
}

Preflight check_additions(const std::vector<Entity>& entities, Stop stop) {
  if (entities.empty()) return {};
  Checker checker({}, {.owns_log_reader = true});
  checker.check_entities(entities, *entities.front().source, stop);
  return std::move(checker).result();
}

}  // namespace rowtide
