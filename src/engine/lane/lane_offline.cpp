// What a lane does with no log: one copy from a snapshot, or jobs such as a comparison.

#include <fmt/core.h>

#include <utility>

#include "base/log.h"
#include "engine/lane/lane.h"
#include "engine/lane/signals.h"
#include "engine/mirror/sweep.h"
#include "engine/reload/reload_approval.h"
#include "engine/safety/impact.h"
#include "engine/schema/source_change.h"

namespace rowtide {
namespace {

Error target_not_ready(const Entity& entity, std::string_view why) {
  return Error({.code = "entity.target_not_ready",
                .summary = fmt::format("The target table {} {}.", to_string(entity.to), why),
                .fix = "Run the pipeline first."});
}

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
                           const TablePlan& plan) {
  if (!plan.mend.kept.empty() || !record.mend.kept.empty()) return true;
  const TableSchema& table = plan.saved_schema.source;
  return entity.keeps_departed_rows() && record.shape && table.revision.parts.size() > 1 &&
         SourceChange(record.shape->source, table).has_new_storage();
}

}  // namespace

JobQueue::Receipt Lane::copy_once(Snapshot& snapshot) {
  snapshot_to_copy_ = &snapshot;
  return when_caught_up([](const auto& /*table*/, Stop /*stop*/) {}, JobQueue::Patience::none);
}

Task::Next Lane::advance_offline(bool long_turn, Stop stop) {
  if (jobs_.empty()) return {When::on_wake};
  if (!long_turn) return {When::in_long_turn};
  jobs_.admit();
  take_requests(stop);
  if (Snapshot* snapshot = snapshot_to_copy_) {
    try {
      if (!copy_alone(*snapshot, stop)) return {When::after_delay, std::chrono::milliseconds(100)};
    } catch (const SchemaChanged& change) {
      throw Error(problem_of(change));  // The snapshot is from before, so another try cannot help.
    }
    snapshot_to_copy_ = nullptr;
  } else if (!table_) {
    open_to_compare(stop);
  }
  if (!jobs_.run_admitted(table_, stop)) close();
  return {When::now};
}

// Whoever posts a job reports its failure, unless that job is the copy.
Task::Next Lane::fail_offline(const Problem& problem, Hold hold) {
  if (snapshot_to_copy_.exchange(nullptr) != nullptr) log::error(entity_.id, problem);
  show_failure(problem, hold);
  return {When::now};
}

// Alters nothing, since only a lane that follows saves the schema that a table was written with.
TablePlan Lane::plan_offline(Safeguards& guards, Stop stop) {
  guards.confirm_databases(stop);
  TablePlan table_plan = plan(state_->shape, stop);
  if (!table_plan.alterations.empty() || table_plan.replaces_table) {
    throw target_not_ready(entity_, "has yet to follow a schema change");
  }
  return table_plan;
}

void Lane::open_to_compare(Stop stop) {
  Safeguards guards = safeguards(/*is_requested=*/false);
  const TablePlan table_plan = plan_offline(guards, stop);
  if (!table_plan.table) throw target_not_ready(entity_, "does not exist");
  if (may_have_rows_to_keep(entity_, record(), table_plan)) {
    throw target_not_ready(entity_,
                           "has yet to keep the rows of a partition that is gone or was truncated");
  }
  guards.confirm_table(table_plan, stop);
  fence_target(entity_, table_plan, stop);
  table_ = guards.open_table_to_compare(table_plan, status_, stop);
  table_->show_warnings(table_plan.checks, /*logs=*/false);
}

// Returns the schema that a lane that follows would have saved.
SavedSchema Lane::open_to_copy(Safeguards& guards, Stop stop) {
  TablePlan table_plan = plan_offline(guards, stop);
  guards.confirm_table(table_plan, stop);
  fence_target(entity_, table_plan, stop);
  guards.plan_copy_alone(table_plan);
  create_target(entity_, table_plan, guards.terms(table_plan).signature, stop);
  const std::string identity = identity_of_target(entity_, table_plan, stop);
  table_ = guards.open_table(table_plan, identity, status_, stop);
  table_->show_warnings(table_plan.checks, /*logs=*/true);
  // With no log to follow, a table that has a key is merged by it.
  traits_ = &applier_for(entity_, entity_.keeps_rows() && table_->mapping.target.key.empty());
  applier_ = traits_->make(*table_, stop);
  return std::move(table_plan.saved_schema);
}

// Returns false if the table's parents must be copied first.
bool Lane::copy_alone(Snapshot& snapshot, Stop stop) {
  if (table_ && awaits_parents()) return false;
  Safeguards guards = safeguards(/*is_requested=*/false);
  SavedSchema written = open_to_copy(guards, stop);
  if (awaits_parents()) return false;
  const bool has_followed = state_->shape.has_value();
  // Its checkpoint says nothing of a table that has been emptied.
  if (has_followed && entity_.config.existing == Existing::empty)
    state_.give_up_place(copied_alone);
  const bool was_empty = applier_->prepare_first_copy(snapshot, stop);
  const bool is_counted = table_->ownership.state() != Ownership::State::uncounted;
  if (!is_counted) take_census(*table_, std::nullopt, stop);
  if (traits_->replaces_rows) confirm_reload(*table_, state_, stop);
  state_.begin_copy_alone(was_empty);
  if (!has_followed) table_->quarantine.clear();
  status_.update([&](EntityStatus& status) {
    status.state = EntityStatus::State::copying;
    status.rows_expected = table_->schema.estimated_rows;
  });

  // The snapshot does not outlast the process, so the chunks that are left need not be saved.
  Mutex finishing;  // Writers take turns at `left`.
  std::vector<std::string> left = snapshot.split(entity_.config.table, stop);
  const auto chunk_done = [&](const std::string& chunk) {
    const Lock lock(finishing);
    std::erase(left, chunk);
  };
  for (bool is_done = false; !is_done;) {
    try {
      const std::vector<std::string> chunks(left.begin(), left.end());  // `left` shrinks meanwhile.
      const CopyJob job{.chunks = chunks,
                        .target_was_empty = was_empty,
                        .chunk_done = chunk_done,
                        .share = &resources().source_share};
      applier_->copy(snapshot, job, resources().budget, stop);
      is_done = true;
    } catch (const NewColumns&) {
      written = add_new_columns(guards, std::move(written), stop);
    }
  }

  if (traits_->replaces_rows) state_.withdraw_question(Approval::Step::sweep);
  finish_copy_alone(!was_empty && is_counted && traits_->can_sweep && !traits_->replaces_rows,
                    stop);
  return true;
}

void Lane::finish_copy_alone(bool warns_of_stale, Stop stop) {
  // A row may have come before the one that it refers to, in its own table.
  if (table_->references.is_referenced && table_->quarantine.first_conflict())
    applier_->refresh(table_->quarantined_keys(Quarantine::Which::conflicts), stop);
  resources().pending_copies.note(entity_, /*is_pending=*/false);
  applier_.reset();  // The lane outlasts its copy, and has no more use for a session.

  const auto clash = table_->quarantine.first_conflict();
  if (clash && entity_.config.on_bad_row == OnBadRow::stop) throw RowRefused(*clash);
  log::info(entity_.id, fmt::format("Copied {} rows.", status_.read().rows_copied));
  if (warns_of_stale) warn_of_stale_rows(*table_, stop);
  if (can_finish_clearing()) finish_clearing();
  if (const auto question = open_questions(record())) throw NeedsApproval(*question);
  status_.update([](EntityStatus& status) {
    status.state = EntityStatus::State::hold;
    status.reason = Hold::copied;
  });
}

// Adds columns for the fields of documents that the first sample missed.
SavedSchema Lane::add_new_columns(const Safeguards& guards, SavedSchema written, Stop stop) {
  applier_.reset();
  if (const auto made = describe_one(entity_.target->catalog(), entity_.to, stop)) {
    written.target_identity = made->identity;
  }
  TablePlan table_plan = plan(written, stop);
  if (table_plan.replaces_table) throw target_not_ready(entity_, "needs a key of another type");
  fence_target(entity_, table_plan, stop);
  for (const Alteration& alteration : table_plan.alterations) {
    entity_.target->tables()->schema().alter(table_plan.mapping.target, alteration, stop);
  }
  table_ = guards.reopen_table(*table_, table_plan, stop);
  table_->show_warnings(table_plan.checks, /*logs=*/true);
  applier_ = traits_->make(*table_, stop);
  return std::move(table_plan.saved_schema);
}

}  // namespace rowtide
