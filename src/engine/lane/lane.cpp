#include "engine/lane/lane.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "engine/lane/signals.h"
#include "engine/mirror/sweep.h"
#include "engine/rules/rule_keeper.h"
#include "engine/safety/target_watch.h"
#include "engine/schema/source_change.h"

namespace rowtide {
namespace {

// An entity that starts `now` was meant to skip a long read, so its census is cut short.
constexpr std::chrono::seconds census_patience{30};

const Part* first_unlogged_part(const TableSchema& table) {
  const auto found = std::ranges::find_if(table.revision.parts, [](const Part& part) {
    return part.holds_rows() && part.logged_by.empty();
  });
  return found == table.revision.parts.end() ? nullptr : &*found;
}

Problem not_yet_logged(const Part& part) {
  return {
      .code = "source.table_locked",
      .summary = fmt::format("{} is not in the source's log yet.", to_string(part.name)),
      .cause = "Another session holds a lock on it, as a migration does, or it has just changed.",
      .fix = "Rowtide tries again. If it lasts, have that transaction committed or rolled back.",
      .retry = Retry::with_backoff};
}

}  // namespace

bool inherits_backlog(const Entity& entity, const EntityRecord& record) {
  return record.phase == EntityRecord::Phase::starting && record.resync_reason.empty() &&
         entity.config.start == Start::now && entity.source->traits().takes_over;
}

Offset hold_place(const Entity& entity, const EntityRecord& record, const LogAccess& log) {
  if (inherits_backlog(entity, record)) {
    const Offset first = log.journal.range(entity.stream()).first;
    log.retention.hold(record.id, entity.stream(), first);
    return first;
  }
  if (record.phase != EntityRecord::Phase::starting && find_gap(record, log).empty()) {
    log.retention.hold(record.id, entity.stream(), record.checkpoint);
  }
  return record.checkpoint;
}

Lane::Lane(Entity entity, EntityRecord record, LaneContext context, bool is_checked)
    : entity_(std::move(entity)),
      context_(std::move(context)),
      group_(context_.log && entity_.is_grouped() ? &resources().group : nullptr),
      first_end_(context_.log ? log().journal.range(entity_.stream()).end : 0),
      status_({.table = entity_.config.table,
               .target = entity_.config.target,
               .to = entity_.to,
               .resync_reason = context_.log ? record.resync_reason : ""}),
      state_(context_.store, std::move(record)),
      traits_(&applier_for(entity_)),
      is_checked_(is_checked) {
  if (!context_.log) return;
  state_.stage_checkpoint(hold_place(entity_, state_.record(), log()));
  if (const auto& restart = entity_.desired.restart)
    resync_requested_ = state_->order != restart->id;
  const bool copies = entity_.config.start == Start::full_copy || !state_->resync_reason.empty();
  if (state_->phase == Phase::copying || (state_->phase == Phase::starting && copies)) {
    entity_.note_copy(EventTarget::CopyStage::expected);
    resources().pending_copies.note(entity_, /*is_pending=*/true);
  }
  expect_opening();
  show_history();
  if (group_ == nullptr) return;
  const bool is_in_step = follows() && !state_->is_apart;
  status_.update([&](EntityStatus& status) { status.is_in_step = is_in_step; });
  group_->add(*this, is_in_step, state_->checkpoint != first_end_);
}

Lane::~Lane() {
  if (context_.log) entity_.note_copy(EventTarget::CopyStage::withdrawn);
  resources().pending_copies.note(entity_, /*is_pending=*/false);
  resources().waiters.remove(*this);
  if (group_ != nullptr) group_->remove(*this);
}

void Lane::withdraw() {
  is_withdrawn_ = true;
  resources().waiters.remove(*this);  // Also waits for a wake that is under way.
  if (group_ != nullptr) group_->retire(*this);
  resources().scheduler.withdraw(*this);
}

JobQueue::Receipt Lane::when_caught_up(TableJob job, JobQueue::Patience patience) {
  Lock lock(requests_mutex_);
  JobQueue::Receipt receipt = jobs_.post(std::move(job), patience);
  if (context_.log) catching_up_ = resources().lookahead.expect_catching_up(entity_);
  lock.unlock();
  hurry();
  return receipt;
}

void Lane::tell(WakeReason reason) {
  if (reason != WakeReason::appended) {
    expect_opening();
    if (reason == WakeReason::reopen) reopen_requested_ = true;
    return hurry();
  }
  // The first call only starts the lane, unless its table has had entries since it was made.
  const bool is_first = !is_told_.exchange(true);
  const bool has_entries = !is_first || log().journal.range(entity_.stream()).end != first_end_;
  const bool is_left_to_group = group_ != nullptr && has_entries && group_->note_entries(*this);
  if (is_first || !is_left_to_group) wake(/*ends_backoff=*/false);
}

// With `only_again`, it replaces a ticket that may predate what the lane has learnt since.
void Lane::expect_opening(bool only_again) {
  const Lock lock(requests_mutex_);
  if (context_.log && (opening_ || !only_again))
    opening_ = resources().lookahead.expect_opening(entity_);
}

void Lane::request_resync() {
  expect_opening();
  resync_requested_ = true;
  hurry();
}

void Lane::approve(Consent consent) {
  {
    const Lock lock(requests_mutex_);
    consent_ = consent;
  }
  hurry();
}

void Lane::warn(const Problem& problem) {
  log::error(entity_.id, problem);
  status_.update([&](EntityStatus& status) { status.warnings.push_back(problem); });
}

Task::Next Lane::step(bool long_turn, Stop stop) {
  Permit* const permit = context_.permit;
  if (permit == nullptr) return guarded_step(long_turn, stop);
  if (!permit->is_valid()) return {When::on_wake};
  const std::stop_source either;
  const std::stop_callback withdrawn(stop, RequestStop{either});
  const std::stop_callback lapsed(permit->lapsed(), RequestStop{either});
  return guarded_step(long_turn, either.get_token());
}

Task::Next Lane::guarded_step(bool long_turn, Stop stop) {
  if (group_ != nullptr && !group_->enter(*this)) return {When::on_wake};
  Next next;
  try {
    if (interruption_) std::rethrow_exception(std::exchange(interruption_, nullptr));
    next = context_.log ? advance(long_turn, stop) : advance_offline(long_turn, stop);
  } catch (const std::exception&) {
    next = recover_from(std::current_exception());
  }
  if (context_.log) show_history();
  if (context_.permit != nullptr) context_.permit->note_work();
  if (group_ != nullptr) group_->leave(*this, report());
  return next;
}

Task::Next Lane::recover_from(const std::exception_ptr& failure) {
  expect_opening(/*only_again=*/true);
  try {
    std::rethrow_exception(failure);
  } catch (const Cancelled&) {
    return {When::on_wake};
  } catch (const Reopen&) {
    expect_opening();
    log::debug(entity_.id, "It goes on from its saved record.");
  } catch (const SchemaChanged&) {
    log::debug(entity_.id, "The source table has changed.");
  } catch (const NeedsResync& need) {
    pending_cure_.add({need.what(), need.sweep()});
    has_lost_place_ = true;
  } catch (const NeedsApproval& wait) {
    if (entity_.target_watch->is_in_doubt(std::exchange(applied_at_, {}))) {
      pending_cure_.add({"its last changes may have gone to another server", Sweep::missed});
    }
    return fail(wait.problem(), Hold::approval);
  } catch (const Held& held) {
    return fail(held.problem(), Hold::schema_change);
  } catch (const RowRefused& refusal) {
    const Next next = fail(refusal.problem(), Hold::none);
    was_refused_ = true;
    return next;
  } catch (const TableLocked& locked) {
    const Next next = fail(locked.problem(), Hold::none);
    trouble_ = Report::Trouble::locked;
    return next;
  } catch (const std::exception& other) {
    const Problem problem = problem_of(other);
    // Whatever takes its name later, the log will have missed some of it.
    if (problem == table_missing(entity_.config.table)) {
      pending_cure_.add({"the table was gone", Sweep::missed});
    }
    if (!context_.log || !is_dropped(entity_, problem)) return fail(problem, Hold::none);
    log().retention.release(entity_.id);
    step_out();
    return fail(problem, Hold::dropped);
  }
  close();
  return {When::now};
}

Task::Next Lane::advance(bool long_turn, Stop stop) {
  if (!table_) jobs_.admit();
  take_requests(stop);
  if (!table_) open(stop);
  show_history();
  const auto needs_census = [this] {
    return table_->ownership.state() == Ownership::State::uncounted;
  };
  if (state_.owes_mend() && !needs_census()) split_unread_parts(stop);
  if (follows() && !needs_census()) return follow(stop);
  step_out();
  if (const auto left = time_until_copy(); left.count() > 0) return {When::after_delay, left};
  if (awaits_parents()) return {When::after_delay, std::chrono::milliseconds(100)};
  if (!long_turn) return await_turn(stop);
  if (state_->phase == Phase::starting) pin(stop);
  if (needs_census()) {
    const bool copies = state_->phase != Phase::following;
    take_census(*table_, copies ? std::nullopt : std::optional(census_patience), stop);
  }
  if (state_.owes_mend()) {
    mend(stop);
    return {When::now};
  }
  if (state_->phase == Phase::copying) copy(stop);
  if (state_->phase == Phase::sweeping && !state_.owes_mend()) sweep(stop);
  return {When::now};
}

void Lane::take_requests(Stop stop) {
  if (resync_requested_.exchange(false)) {
    pending_cure_ = {"a user asked for it", Sweep::requested};
    is_requested_ = true;
    close();
  }
  if (reopen_requested_.exchange(false)) close();

  Lock lock(requests_mutex_);
  const std::optional<Consent> consent = std::exchange(consent_, std::nullopt);
  lock.unlock();
  if (!consent) return;
  if (const std::optional<Problem> answered = state_.answer(*consent)) {
    log::info(entity_.id, "A person has answered: " + answered->summary);
    sweep_waits_ &= !consent->covers_sweep;
    close();
  }
  // An offline lane may never have run to ask, so the consent also covers another database.
  if (!context_.log) safeguards(/*is_requested=*/true).confirm_databases(stop);
}

bool Lane::has_requests() {
  const Lock lock(requests_mutex_);
  return resync_requested_ || reopen_requested_ || consent_;
}

Safeguards Lane::safeguards(bool is_requested) {
  return {entity_, state_, context_.store, context_.scratch, is_requested};
}

TablePlan Lane::plan(const Shared<SavedSchema>& saved, Stop stop,
                     std::optional<Lookahead::Opening> ahead) {
  if (!ahead) ahead.emplace();
  const TableSchema table =
      entity_.rule_keeper->settle(entity_, saved, context_.store, stop, std::move(ahead->source));
  TablePlan table_plan = plan_table(entity_, table, saved, stop, std::move(ahead->target));
  if (context_.log && !is_requested_) hold_for_schema_change(entity_, table_plan, state_);
  require_passed(table_plan.checks);
  return table_plan;
}

// Checks a table that is in doubt, and has the source's log carry it if it does not.
void Lane::require_logged(TablePlan& table_plan, bool has_other_parts, Stop stop) {
  const TableSchema& source = table_plan.saved_schema.source;
  const bool is_reloaded = table_plan.mapping.is_reloaded;
  const bool is_checked = std::exchange(is_checked_, false);
  const bool is_in_doubt = state_->phase == Phase::starting || has_other_parts ||
                           !needed_cure(table_plan).reason.empty();
  const bool is_logged =
      first_unlogged_part(source) == nullptr && (is_reloaded || !source.hides_edits);
  if (is_logged && (is_checked || !is_in_doubt)) return;
  require_passed(entity_.source->check(
      {.selections = {table_plan.mapping.selection}, .owns_log_reader = true}, stop));
  // Publishing reads every table, so it is left out where the catalog shows that it is not needed.
  if (is_logged && !source.revision.parts.empty()) return;
  log().capture.publish(is_reloaded ? std::optional(entity_.config.table) : std::nullopt, stop);
  table_plan = plan(state_->shape, stop);  // Publishing changes the table's revision.
  if (const Part* part = first_unlogged_part(source)) throw Error(not_yet_logged(*part));
}

void Lane::open(Stop stop) {
  Lock lock(requests_mutex_);
  const Lookahead::OpeningTicket ticket = std::exchange(opening_, nullptr);
  lock.unlock();
  std::optional<Lookahead::Opening> ahead = resources().lookahead.redeem(ticket, entity_, stop);
  Safeguards guards = safeguards(is_requested_);
  guards.confirm_databases(stop, ahead ? &ahead->ends : nullptr);
  log().capture.wait_until_sole_reader(stop);
  TablePlan table_plan = plan(state_->shape, stop, std::move(ahead));
  const TableSchema& source = table_plan.saved_schema.source;
  const bool has_other_parts = state_->shape && source.revision.parts.size() > 1 &&
                               state_->shape->source.revision.parts != source.revision.parts;
  require_logged(table_plan, has_other_parts, stop);
  traits_ = &applier_for(entity_, table_plan.mapping.is_reloaded);
  has_references_ = table_plan.target.references.any();

  guards.confirm_table(table_plan, stop);
  if (const Cure cure = needed_cure(table_plan); !cure.reason.empty()) start_over(cure);
  if (!source.revision.parts.empty()) {
    // Edits that it has put off loading make every poll reopen it, until it has loaded them.
    const bool is_behind = table_plan.mapping.is_reloaded && state_->phase == Phase::following;
    log().capture.note_opened(
        entity_.config.table,
        digest_of(source.revision) + (is_behind ? state_->loaded_edits : source.edits), stop);
  }
  guards.plan_copy(table_plan, stop);
  fit_target(entity_, table_plan, guards.terms(table_plan), state_, stop);
  is_requested_ = false;
  status_.update([&](EntityStatus& status) { status.resync_reason = state_->resync_reason; });
  if (table_plan.source_changed) {
    if (!table_plan.change.empty()) log::info(entity_.id, table_plan.change);
    status_.update([&](EntityStatus& status) {
      ++status.schema_changes;
      status.schema_change = in_words(entity_, table_plan);
    });
  }

  table_ = guards.open_table(table_plan, state_->shape->target_identity, status_, stop);
  memory_charge_.reset();
  memory_charge_ = resources().charge_for(entity_, table_->schema);
  table_->is_followed = true;
  table_->follows_refusal = was_refused_;
  table_->show_warnings(table_plan.checks, state_->phase == Phase::starting ||
                                               table_plan.source_changed || has_other_parts);
  // A copy may give it a place in another history of the journal.
  if (state_->phase != Phase::following) state_.stage_nothing_sent();
  applier_ = traits_->make(*table_, stop);
  consumer_.emplace(*table_, state_, *applier_, log(), resources().budget, own_session_);
  consumer_->on_applying_alone([this] { step_out(); });
  applier_->resume(*consumer_, stop);
  // Now, while the target may still answer from what the plan has read.
  if (TransactionPart* part = applier_->transaction_part(); part != nullptr && follows())
    part->attach(is_in_step() ? group_->session() : own_session_.get(entity_), stop);
  expect_opening(/*only_again=*/true);
}

Cure Lane::needed_cure(const TablePlan& plan) const {
  Cure cure;
  cure.add({plan.resync_reason, plan.sweep});
  cure.add(pending_cure_);
  if (is_half_altered(record(), plan)) cure.add({"its table changed twice in a short time"});
  if (state_->phase != Phase::starting) cure.add({find_gap(record(), log()), Sweep::missed});
  if (!plan.mapping.is_reloaded) return cure;
  if (!plan.mend.empty()) cure.add({"a part of the table came or went", Sweep::source_deleted});
  if (state_->phase == Phase::following && state_->loaded_edits != plan.saved_schema.source.edits &&
      std::chrono::steady_clock::now() >= next_load_) {
    cure.add({"rows may have been updated or deleted, and it has no replica identity",
              Sweep::source_deleted});
  }
  return cure;
}

void Lane::start_over(const Cure& cure) {
  // The request's id is saved with the resync's first step, so a crash before that loses nothing.
  if (const auto& restart = entity_.desired.restart) state_.stage_restart_request(restart->id);
  const bool has_place = state_->phase != Phase::starting;
  if (!traits_->can_sweep && has_place && !has_lost_place_ && find_gap(record(), log()).empty()) {
    state_.resend(cure.reason);
  } else if (has_place || !state_->resync_reason.empty() || is_requested_) {
    if (has_place) {
      const char* name = wider(state_->sweep, cure.sweep) == Sweep::none ? "refill" : "resync";
      log::warn(entity_.id, {.code = "entity.resync",
                             .summary = fmt::format("It is being copied again ({}).", name),
                             .cause = cure.reason,
                             .fix = traits_->advice_after_gap});
    }
    state_.start_over(cure, fingerprint(entity_.config.rules));
    if (state_->phase == Phase::starting) log().retention.release(entity_.id);
    status_.update([&](EntityStatus& status) { status.resync_reason = cure.reason; });
  }
  pending_cure_ = {};
  has_lost_place_ = false;
  sweep_waits_ = false;
}

void Lane::close() {
  drop_watermark();
  consumer_.reset();
  applier_.reset();
  table_.reset();
  if (context_.log && state_->phase == Phase::starting && !inherits_backlog(entity_, record())) {
    log().retention.release(entity_.id);
  }
}

Task::Next Lane::fail(const Problem& problem, Hold hold) {
  close();
  was_refused_ = false;
  const bool may_pass = problem.retry == Retry::with_backoff;
  trouble_ = may_pass ? Report::Trouble::passing : Report::Trouble::lasting;
  if (!may_pass || !context_.log) resources().pending_copies.note(entity_, /*is_pending=*/false);
  if (!context_.log) return fail_offline(problem, hold);
  const std::chrono::milliseconds delay = backoff_.next();
  // The first retry is silent, so that a stale connection is mended unseen.
  if (delay.count() == 0) {
    log::debug(entity_.id, to_string(problem));
    return {When::now};
  }
  if (status_.read().problem != problem) log::error(entity_.id, problem);
  show_failure(problem, hold);
  // A row that waits for another table's must not make that table wait.
  const bool needs_others = problem.conflict && state_->is_apart;
  shown_failure_ = hold == Hold::dropped || needs_others ? std::nullopt : std::optional(problem);
  return {When::after_delay, delay};
}

void Lane::show_history() {
  const bool lacks_edits =
      table_ && table_->mapping.is_reloaded && state_->loaded_edits != table_->schema.edits;
  const bool is_in_doubt = lacks_edits || !pending_cure_.reason.empty();
  status_.update([&](EntityStatus& status) {
    status.history = is_in_doubt ? "" : complete_history(record());
  });
}

void Lane::show_failure(const Problem& problem, Hold hold) {
  awaits_approval_ = hold == Hold::approval;
  is_announced_ = false;
  status_.update([&](EntityStatus& status) {
    status.state = hold == Hold::none ? EntityStatus::State::error : EntityStatus::State::hold;
    status.reason = hold;
    status.problem = problem;
  });
  jobs_.fail(problem);
}

}  // namespace rowtide
