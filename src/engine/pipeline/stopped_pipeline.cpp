#include "engine/pipeline/stopped_pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/threads.h"
#include "engine/events/event_copy.h"
#include "engine/lane/signals.h"
#include "engine/mirror/copy.h"
#include "engine/mirror/sweep.h"
#include "engine/pipeline/preflight.h"
#include "engine/rules/rule_keeper.h"
#include "engine/safety/exposure.h"
#include "engine/schema/source_change.h"
#include "engine/schema/target_fitting.h"
#include "sdk/reopen.h"

namespace rowtide {
namespace {

constexpr std::size_t tables_copied_at_once = 3;

// A copy that merges deletes nothing, since a table of such copies may be kept as an archive.
void warn_of_stale_rows(OpenTable& table, Stop stop) {
  const RowCounter counter(table.scratch, std::chrono::seconds(10));
  const TablePlan fitted{.mapping = table.mapping, .table = TargetTable{}};
  const auto counts = counter.count(table.entity, fitted, table.ownership, Sweep::missed, stop);
  if (counts && counts->deletable == 0) return;
  table.add_warning(
      {.code = "entity.stale_rows",
       .summary = fmt::format("{} {} {} that the source no longer has.",
                              table_in_words(table.entity), counts ? "keeps" : "may keep",
                              counts ? rows_in_words(counts->deletable) : "rows"),
       .fix = "Run `rowtide verify --repair`, or copy with `existing: empty`."});
}

// Until the pipeline has listed them, rows that are to stay look like any that the source lacks.
bool may_have_rows_to_keep(const Entity& entity, const EntityRecord& record,
                           const TablePlan& table_plan) {
  if (!table_plan.mend.kept.empty() || !record.mend.kept.empty()) return true;
  const TableSchema& table = table_plan.shape.source;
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

void StoppedPipeline::when_caught_up(const Entity& entity, const TableJob& job, Stop stop) {
  Member& member = member_of(entity);
  if (!member.table) open(member, IfMissing::fail, stop);
  job(member.table, stop);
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
  TablePlan table_plan = plan_table(entity, table, member.record.shape, stop);
  require_passed(table_plan.checks);
  if (!table_plan.alterations.empty() || table_plan.replaces_table ||
      (!table_plan.table && !copies)) {
    throw Error({.code = "entity.target_not_ready",
                 .summary = fmt::format(
                     "The target table {} {}.", to_string(entity.to),
                     table_plan.table ? "has yet to follow a schema change" : "does not exist"),
                 .fix = "Run the pipeline first."});
  }
  if (!copies && may_have_rows_to_keep(entity, member.record, table_plan)) {
    throw Error({.code = "entity.target_not_ready",
                 .summary = fmt::format("The target table {} has yet to keep the rows of a "
                                        "partition that is gone or was truncated.",
                                        to_string(entity.to)),
                 .fix = "Run the pipeline first."});
  }
  safeguards.confirm_table(table_plan, stop);
  entity.target->fence(table_plan.mapping.target, stop);
  if (copies) {
    safeguards.plan_copy_alone(table_plan);
    create_target(entity, table_plan, safeguards.signature(table_plan), stop);
    member.table = safeguards.open_table(table_plan, identity_of_target(entity, table_plan, stop),
                                         member.status, stop);
  } else {
    member.table = safeguards.open_table_to_compare(table_plan, member.status, stop);
  }
  member.table->show_warnings(table_plan.checks, copies);
  member.table->has_made_table = !table_plan.table;
  member.shape = std::move(table_plan.shape);
}

// A copy alone saves no shape, so the fields that its sample missed are added here.
void StoppedPipeline::add_new_columns(Member& member, Stop stop) {
  const Entity& entity = member.entity;
  if (const auto made = entity.target->describe(entity.to, stop)) {
    member.shape.target_identity = made->identity;
  }
  const TableSchema table =
      systems_.rules().settle(member.entity, member.shape, state_.store(), stop);
  TablePlan table_plan = plan_table(entity, table, member.shape, stop);
  require_passed(table_plan.checks);
  entity.target->fence(table_plan.mapping.target, stop);
  for (const Alteration& alteration : table_plan.alterations) {
    entity.target->alter(table_plan.mapping.target, alteration, stop);
  }
  const std::shared_ptr<OpenTable> earlier = member.table;
  member.table =
      std::make_shared<OpenTable>(entity, table_plan.shape.source,
                                  with_null_columns(table_plan.mapping, member.record.clearing,
                                                    table_plan, *entity.target, stop),
                                  state_.store(), member.status);
  member.table->ownership = earlier->ownership;
  member.table->scratch = earlier->scratch;
  member.table->target_database = earlier->target_database;
  member.table->show_warnings(table_plan.checks, /*logs=*/true);
  member.shape = std::move(table_plan.shape);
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
      copy_chunks(*member.table, snapshot, {chunks, was_empty, false, chunk_done}, budget, stop);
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
  OpenTable& table = *member.table;
  EntityRecord& record = member.record;
  const bool has_followed = record.shape.has_value();
  if (has_followed && entity.config.existing == Existing::empty) {
    // Its checkpoint says nothing of a table that has been emptied.
    record.phase = EntityRecord::Phase::starting;
    record.resync_reason = copied_alone;
    state_.store().save_entity(record);
  }
  const bool was_empty = prepare_first_copy(table, snapshot, stop);
  const bool has_filled_before =
      !was_empty && table.ownership.state() != Ownership::State::uncounted;
  if (table.ownership.state() == Ownership::State::uncounted)
    take_census(table, std::nullopt, stop);
  // No delete is captured from here on, so an entity that goes on to follow begins with a resync.
  if (!has_followed && was_empty) record.resync_reason = copied_alone;
  state_.store().save_entity(record);  // Quarantine is listed by record.
  if (!has_followed) table.quarantine.clear();
  member.status.update([&](EntityStatus& status) {
    status.state = EntityStatus::State::copying;
    status.rows_expected = table.schema.estimated_rows;
  });

  copy_rows(member, snapshot, was_empty, budget, stop);
  const auto conflict = member.table->quarantine.first_conflict();
  if (conflict && entity.config.on_bad_row == OnBadRow::stop) throw RowRefused(*conflict);

  log::info(entity.id, fmt::format("Copied {} rows.", member.status.read().rows_copied));
  if (has_filled_before && !entity.takes_events()) warn_of_stale_rows(*member.table, stop);
  if (!record.clearing.empty() && member.table->quarantine.empty()) {
    finish_clearing(*member.table, record, state_.store());
  }
  if (const auto question = open_questions(record)) throw NeedsApproval(*question);
  member.status.update([](EntityStatus& status) {
    status.state = EntityStatus::State::hold;
    status.reason = "copied";
  });
}

}  // namespace rowtide
