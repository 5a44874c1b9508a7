#include "engine/stopped_pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "connector/reopen.h"
#include "engine/copy.h"
#include "engine/event_copy.h"
#include "engine/exposure.h"
#include "engine/log.h"
#include "engine/preflight.h"
#include "engine/rule_keeper.h"
#include "engine/signals.h"
#include "engine/source_change.h"
#include "engine/sweep.h"
#include "engine/target_fitting.h"
#include "model/thread_group.h"

namespace rowtide {
namespace {

constexpr std::size_t tables_copied_at_once = 3;

// A copy that merges deletes nothing, since a table of such copies may be kept as an archive.
void warn_of_stale_rows(Route& route, Stop stop) {
  const RowCounter counter(route.scratch, std::chrono::seconds(10));
  const Blueprint fitted{.mapping = route.mapping, .table = TargetTable{}};
  const auto counts = counter.count(route.entity, fitted, route.ownership, Sweep::missed, stop);
  if (counts && counts->deletable == 0) return;
  route.add_warning(
      {.code = "entity.stale_rows",
       .summary = fmt::format("{} {} {} that the source no longer has.",
                              table_in_words(route.entity), counts ? "keeps" : "may keep",
                              counts ? rows_in_words(counts->deletable) : "rows"),
       .fix = "Run `rowtide verify --repair`, or copy with `existing: empty`."});
}

// Until the pipeline has listed them, rows that are to stay look like any that the source lacks.
bool may_have_rows_to_keep(const Entity& entity, const EntityRecord& record,
                           const Blueprint& blueprint) {
  if (!blueprint.mend.kept.empty() || !record.mend.kept.empty()) return true;
  const TableSchema& table = blueprint.shape.source;
  return entity.keeps_departed_rows() && record.shape && table.revision.parts.size() > 1 &&
         SourceChange(record.shape->source, table).has_new_storage();
}

}  // namespace

StoppedPipeline::Member::Member(Entity its_entity, const std::optional<EntityRecord>& its_record)
    : entity(std::move(its_entity)),
      record(its_record.value_or(EntityRecord{
          .id = entity.id, .target = entity.config.target, .table = entity.config.table})),
      status({.table = entity.config.table, .target = entity.config.target, .to = entity.to}) {}

StoppedPipeline::StoppedPipeline(const PipelineConfig& config, PipelineState& state)
    : config_(config), state_(state), systems_(config, state.clock()) {
  state_.lock();
  systems_.rules().keep_in(state_.store());
}

void StoppedPipeline::resolve(Stop stop) {
  const std::vector<EntityRecord> records = state_.store().entities();
  const std::vector<Entity> all = resolve_entities(config_, systems_, records, stop);
  const std::lock_guard lock(mutex_);
  for (const Entity& entity : all) {
    if (!entity.is_held()) members_.emplace_back(entity, record_of(entity, all, records));
  }
}

std::vector<const Entity*> StoppedPipeline::entities() const {
  const std::lock_guard lock(mutex_);
  std::vector<const Entity*> all;
  for (const Member& member : members_) all.push_back(&member.entity);
  return all;
}

std::vector<EntityStatus> StoppedPipeline::statuses() const {
  const std::lock_guard lock(mutex_);
  std::vector<EntityStatus> all;
  for (const Member& member : members_) all.push_back(member.status.read());
  return all;
}

StoppedPipeline::Member& StoppedPipeline::member_of(const Entity& entity) {
  return *std::ranges::find(members_, &entity, [](const Member& one) { return &one.entity; });
}

Safeguards StoppedPipeline::safeguards_of(Member& member, bool is_requested) {
  return {member.entity, member.record, state_.store(), state_.scratch(), is_requested};
}

void StoppedPipeline::when_caught_up(const Entity& entity, const RouteJob& job, Stop stop) {
  Member& member = member_of(entity);
  if (!member.route) open(member, IfMissing::fail, stop);
  job(member.route, stop);
}

void StoppedPipeline::approve(const Entity& entity, Consent consent, Stop stop) {
  Member& member = member_of(entity);
  if (give_consent(member.record, consent)) state_.store().save_entity(member.record);
  safeguards_of(member, /*is_requested=*/true).confirm_databases(stop);
}

void StoppedPipeline::open(Member& member, IfMissing if_missing, Stop stop) {
  const Entity& entity = member.entity;
  const bool copies = if_missing == IfMissing::create;
  Safeguards safeguards = safeguards_of(member, /*is_requested=*/false);
  safeguards.confirm_databases(stop);
  const TableSchema table =
      systems_.rules().settle(member.entity, member.record.shape, state_.store(), stop);
  Blueprint blueprint = draw_blueprint(entity, table, member.record.shape, stop);
  require_passed(blueprint.checks);
  if (!blueprint.alterations.empty() || blueprint.replaces_table || (!blueprint.table && !copies)) {
    throw Error({.code = "entity.target_not_ready",
                 .summary = fmt::format(
                     "The target table {} {}.", to_string(entity.to),
                     blueprint.table ? "has yet to follow a schema change" : "does not exist"),
                 .fix = "Run the pipeline first."});
  }
  if (!copies && may_have_rows_to_keep(entity, member.record, blueprint)) {
    throw Error({.code = "entity.target_not_ready",
                 .summary = fmt::format("The target table {} has yet to keep the rows of a "
                                        "partition that is gone or was truncated.",
                                        to_string(entity.to)),
                 .fix = "Run the pipeline first."});
  }
  safeguards.confirm_table(blueprint, stop);
  entity.target->fence(blueprint.mapping.target, stop);
  if (copies) {
    safeguards.plan_copy_alone(blueprint);
    create_target(entity, blueprint, safeguards.signature(blueprint), stop);
    member.route = safeguards.open_route(blueprint, identity_of_target(entity, blueprint, stop),
                                         member.status, stop);
  } else {
    member.route = safeguards.open_route_to_compare(blueprint, member.status, stop);
  }
  member.route->show_warnings(blueprint.checks, copies);
  member.route->has_made_table = !blueprint.table;
  member.shape = std::move(blueprint.shape);
}

// A copy alone saves no shape, so the fields that its sample missed are added here.
void StoppedPipeline::add_new_columns(Member& member, Stop stop) {
  const Entity& entity = member.entity;
  if (const auto made = entity.target->describe(entity.to, stop)) {
    member.shape.target_identity = made->identity;
  }
  const TableSchema table =
      systems_.rules().settle(member.entity, member.shape, state_.store(), stop);
  Blueprint blueprint = draw_blueprint(entity, table, member.shape, stop);
  require_passed(blueprint.checks);
  entity.target->fence(blueprint.mapping.target, stop);
  for (const Alteration& alteration : blueprint.alterations) {
    entity.target->alter(blueprint.mapping.target, alteration, stop);
  }
  const std::shared_ptr<Route> earlier = member.route;
  member.route = std::make_shared<Route>(
      entity, blueprint.shape.source,
      with_null_columns(blueprint.mapping, member.record.clearing, blueprint, *entity.target, stop),
      state_.store(), member.status);
  member.route->ownership = earlier->ownership;
  member.route->scratch = earlier->scratch;
  member.route->target_database = earlier->target_database;
  member.route->show_warnings(blueprint.checks, /*logs=*/true);
  member.shape = std::move(blueprint.shape);
}

void StoppedPipeline::copy_rows(Member& member, Snapshot& snapshot, bool was_empty,
                                MemoryBudget& budget, Stop stop) {
  std::vector<std::string> left = snapshot.split(member.entity.config.table, stop);
  std::mutex finishing;
  const auto chunk_done = [&](const std::string& chunk) {
    const std::lock_guard lock(finishing);
    std::erase(left, chunk);
  };
  while (true) {
    try {
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): `left` shrinks meanwhile.
      const std::vector<std::string> chunks = left;
      copy_chunks(*member.route, snapshot, {chunks, was_empty, false, chunk_done}, budget, stop);
      return;
    } catch (const NewColumns&) {
      add_new_columns(member, stop);
    }
  }
}

bool StoppedPipeline::copy_once(Stop stop) {
  if (!config_.follows && state_.has_copied()) {
    log::info("pipeline", "It has taken its one snapshot. After `rowtide drop` it takes another.");
    return true;
  }
  auto failures =
      run_preflight(config_, systems_, state_, Purpose::copy_only, stop, Forecasts::left_out)
          .failures();
  if (!failures.empty()) throw Error(std::move(failures));
  resolve(stop);
  for (const Member& member : members_) note_copy(member.entity, EventTarget::CopyStage::expected);

  std::chrono::milliseconds delay{};
  for (const EntityConfig& entry : config_.entities) delay = std::max(delay, entry.copy.delay);
  sleep_for(delay, stop);
  const auto snapshot = systems_.source().open_snapshot(Consistency::shared, stop);
  MemoryBudget budget(batch_memory_per_target(config_) * config_.targets.size());
  const auto copy_one = [&](std::size_t index, Stop thread_stop) {
    Member& member = members_[index];
    try {
      copy_member(member, *snapshot, budget, thread_stop);
    } catch (const Cancelled&) {
      throw;
    } catch (const NeedsApproval& wait) {
      log::error(member.entity.id, wait.problem());
      member.status.update([&](EntityStatus& status) {
        status.state = EntityStatus::State::hold;
        status.reason = "approval";
        status.problem = wait.problem();
      });
    } catch (const std::exception& failure) {
      log::error(member.entity.id, problem_of(failure));
      member.status.update([&](EntityStatus& status) {
        status.state = EntityStatus::State::error;
        status.problem = problem_of(failure);
      });
    }
  };
  for_each_in_parallel(members_.size(), tables_copied_at_once, copy_one, stop);
  const bool is_whole = std::ranges::none_of(
      statuses(), [](const auto& status) { return status.problem.has_value(); });
  if (is_whole && !config_.follows) state_.note_copied();
  return is_whole;
}

void StoppedPipeline::copy_member(Member& member, Snapshot& snapshot, MemoryBudget& budget,
                                  Stop stop) {
  const Entity& entity = member.entity;
  open(member, IfMissing::create, stop);
  Route& route = *member.route;
  EntityRecord& record = member.record;
  const bool has_followed = record.shape.has_value();
  if (has_followed && entity.config.existing == Existing::empty) {
    // Its checkpoint says nothing of a table that has been emptied.
    record.phase = EntityRecord::Phase::starting;
    record.resync_reason = copied_alone;
    state_.store().save_entity(record);
  }
  const bool was_empty = prepare_first_copy(route, snapshot, stop);
  const bool has_filled_before =
      !was_empty && route.ownership.state() != Ownership::State::uncounted;
  if (route.ownership.state() == Ownership::State::uncounted)
    take_census(route, std::nullopt, stop);
  // No delete is captured from here on, so an entity that goes on to follow begins with a resync.
  if (!has_followed && was_empty) record.resync_reason = copied_alone;
  state_.store().save_entity(record);  // Quarantine is listed by record.
  if (!has_followed) route.quarantine.clear();
  member.status.update([&](EntityStatus& status) {
    status.state = EntityStatus::State::copying;
    status.rows_expected = route.schema.estimated_rows;
  });

  copy_rows(member, snapshot, was_empty, budget, stop);
  const auto conflict = member.route->quarantine.first_conflict();
  if (conflict && entity.config.on_bad_row == OnBadRow::stop) throw RowRefused(*conflict);

  log::info(entity.id, fmt::format("Copied {} rows.", member.status.read().rows_copied));
  if (has_filled_before && !entity.takes_events()) warn_of_stale_rows(*member.route, stop);
  if (!record.clearing.empty() && member.route->quarantine.empty()) {
    finish_clearing(*member.route, record, state_.store());
  }
  if (const auto question = open_questions(record)) throw NeedsApproval(*question);
  member.status.update([](EntityStatus& status) {
    status.state = EntityStatus::State::hold;
    status.reason = "copied";
  });
}

}  // namespace rowtide
