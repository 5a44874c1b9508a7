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
      traits_(applier_for(entity_)),
      context_(std::move(context)),
      status_({.table = entity_.config.table,
               .target = entity_.config.target,
               .to = entity_.to,
               .resync_reason = context_.log ? record.resync_reason : ""}),
      state_(context_.store, std::move(record)),
      is_checked_(is_checked) {
  if (!context_.log) return;
  state_.stage_checkpoint(hold_place(entity_, state_.record(), log()));
  if (const auto& restart = entity_.desired.restart)
    resync_requested_ = state_->order != restart->id;
  const bool copies = entity_.config.start == Start::full_copy || !state_->resync_reason.empty();
  if (state_->phase == Phase::copying || (state_->phase == Phase::starting && copies)) {
    entity_.note_copy(EventTarget::CopyStage::expected);
  }
}

Lane::~Lane() {
  if (context_.log) entity_.note_copy(EventTarget::CopyStage::withdrawn);
}

JobQueue::Receipt Lane::when_caught_up(TableJob job, JobQueue::Patience patience) {
  JobQueue::Receipt receipt = jobs_.post(std::move(job), patience);
  hurry();
  return receipt;
}

void Lane::tell(WakeReason reason) {
  if (reason == WakeReason::reopen) reopen_requested_ = true;
  if (reason == WakeReason::reopen || reason == WakeReason::changed) return hurry();
  if (reason == WakeReason::appended || awaits_watermark_) context_.scheduler.wake(*this);
}

void Lane::request_resync() {
  resync_requested_ = true;
  hurry();
}

void Lane::approve(Consent consent) {
  {
    const Lock lock(consent_mutex_);
    consent_ = consent;
  }
  hurry();
}

void Lane::warn(const Problem& problem) {
  log::error(entity_.id, problem);
  status_.update([&](EntityStatus& status) { status.warnings.push_back(problem); });
}

Task::Next Lane::step(bool long_turn, Stop stop) {
  try {
    return context_.log ? advance(long_turn, stop) : advance_offline(long_turn, stop);
  } catch (const Cancelled&) {
    return {When::on_wake};
  } catch (const Reopen&) {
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
  } catch (const std::exception& failure) {
    const Problem problem = problem_of(failure);
    // Whatever takes its name later, the log will have missed some of it.
    if (problem == table_missing(entity_.config.table)) {
      pending_cure_.add({"the table was gone", Sweep::missed});
    }
    if (!context_.log || !is_dropped(entity_, problem)) return fail(problem, Hold::none);
    log().retention.release(entity_.id);
    return fail(problem, Hold::dropped);
  }
  close();
  return {When::now};
}

Task::Next Lane::advance(bool long_turn, Stop stop) {
  if (!table_) jobs_.admit();
  take_requests(stop);
  if (!table_) open(stop);
  const auto needs_census = [this] {
    return table_->ownership.state() == Ownership::State::uncounted;
  };
  if (state_.owes_mend() && !needs_census()) split_unread_parts(stop);
  const bool follows =
      state_->phase == Phase::following || (state_->phase == Phase::sweeping && sweep_waits_);
  if (follows && !needs_census() && !state_.owes_mend()) return follow(stop);
  if (const auto left = time_until_copy(); left.count() > 0) return {When::after_delay, left};
  if (!long_turn) return {When::in_long_turn};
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

  Lock lock(consent_mutex_);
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
  const Lock lock(consent_mutex_);
  return resync_requested_ || reopen_requested_ || consent_;
}

Safeguards Lane::safeguards(bool is_requested) {
  return {entity_, state_, context_.store, context_.scratch, is_requested};
}

TablePlan Lane::plan(const std::optional<SavedSchema>& saved, Stop stop) {
  const TableSchema table = entity_.rule_keeper->settle(entity_, saved, context_.store, stop);
  TablePlan table_plan = plan_table(entity_, table, saved, stop);
  if (context_.log && !is_requested_) hold_for_schema_change(entity_, table_plan, state_);
  require_passed(table_plan.checks);
  return table_plan;
}

void Lane::open(Stop stop) {
  Safeguards guards = safeguards(is_requested_);
  guards.confirm_databases(stop);
  log().capture.wait_until_sole_reader(stop);
  TablePlan table_plan = plan(state_->shape, stop);
  const TableSchema& source = table_plan.saved_schema.source;
  const bool is_checked = std::exchange(is_checked_, false);
  const bool has_other_parts = state_->shape && source.revision.parts.size() > 1 &&
                               state_->shape->source.revision.parts != source.revision.parts;
  const bool is_in_doubt = state_->phase == Phase::starting || has_other_parts ||
                           !needed_cure(table_plan).reason.empty();
  if ((is_in_doubt && !is_checked) || first_unlogged_part(source) != nullptr) {
    require_passed(entity_.source->check(
        {.selections = {table_plan.mapping.selection}, .owns_log_reader = true}, stop));
    log().capture.publish(stop);
    table_plan = plan(state_->shape, stop);  // Publishing changes the table's revision.
    if (const Part* part = first_unlogged_part(source)) throw Error(not_yet_logged(*part));
  }
  if (!source.revision.parts.empty()) {
    log().capture.note_opened(entity_.config.table, digest_of(source.revision), stop);
  }
  guards.confirm_table(table_plan, stop);
  if (const Cure cure = needed_cure(table_plan); !cure.reason.empty()) start_over(cure);
  guards.plan_copy(table_plan, stop);
  fit_target(entity_, table_plan, guards.terms(table_plan), state_, stop);
  is_requested_ = false;
  status_.update([&](EntityStatus& status) {
    status.resync_reason = state_->resync_reason;
    if (!table_plan.source_changed) return;
    ++status.schema_changes;
    status.schema_change = in_words(entity_, table_plan);
  });

  table_ = guards.open_table(table_plan, state_->shape->target_identity, status_, stop);
  table_->follows_refusal = was_refused_;
  table_->show_warnings(table_plan.checks, state_->phase == Phase::starting ||
                                               table_plan.source_changed || has_other_parts);
  // A copy may give it a place in another history of the journal.
  if (state_->phase != Phase::following) state_.stage_nothing_sent();
  applier_ = traits_.make(*table_, stop);
  consumer_.emplace(*table_, state_, *applier_, log(), context_.budget);
}

Cure Lane::needed_cure(const TablePlan& plan) const {
  Cure cure;
  cure.add({plan.resync_reason, plan.sweep});
  cure.add(pending_cure_);
  if (is_half_altered(record(), plan)) cure.add({"its table changed twice in a short time"});
  if (state_->phase != Phase::starting) cure.add({find_gap(record(), log()), Sweep::missed});
  return cure;
}

void Lane::start_over(const Cure& cure) {
  // The request's id is saved with the resync's first step, so a crash before that loses nothing.
  if (const auto& restart = entity_.desired.restart) state_.stage_restart_request(restart->id);
  const bool has_place = state_->phase != Phase::starting;
  if (!traits_.can_sweep && has_place && !has_lost_place_ && find_gap(record(), log()).empty()) {
    state_.resend(cure.reason);
  } else if (has_place || !state_->resync_reason.empty() || is_requested_) {
    if (has_place) {
      const char* name = wider(state_->sweep, cure.sweep) == Sweep::none ? "refill" : "resync";
      log::warn(entity_.id, {.code = "entity.resync",
                             .summary = fmt::format("It is being copied again ({}).", name),
                             .cause = cure.reason,
                             .fix = traits_.advice_after_gap});
    }
    state_.start_over(cure, fingerprint(entity_.config.rules));
    if (state_->phase == Phase::starting) log().retention.release(entity_.id);
    status_.update([&](EntityStatus& status) { status.resync_reason = cure.reason; });
  }
  pending_cure_ = {};
  has_lost_place_ = false;
  sweep_waits_ = false;
}

Task::Next Lane::follow(Stop stop) {
  JournalConsumer& consumer = *consumer_;
  if (!jobs_.empty() || state_->checkpoint != consumer.journal_end()) table_->confirm_target(stop);
  if (!watermark_ && (!jobs_.empty() || table_->quarantine.has_new_conflicts() ||
                      can_finish_clearing() || state_.distrusts_until_caught_up())) {
    jobs_.admit();
    // A request made before one of those jobs was posted must take effect before it runs.
    if (has_requests()) return {When::now};
    table_->confirm_schema(stop);  // The log is silent about much DDL.
    awaits_watermark_ = true;
    watermark_ = consumer.issue_watermark(stop);
  }
  // Whoever waits for a watermark does not wait for changes to gather.
  if (const auto left = consumer.time_to_gather(); !watermark_ && left.count() > 0) {
    return {When::after_delay, left};
  }
  const bool applied = consumer.apply_batch(stop);
  if (applied) applied_at_ = std::chrono::steady_clock::now();
  if (state_.owes_mend()) return {When::now};  // Whoever waits for the watermark waits for it too.

  if (watermark_ && consumer.has_reached(*watermark_)) {
    watermark_.reset();
    awaits_watermark_ = false;
    settle_clashes(stop);
    if (can_finish_clearing()) {
      finish_clearing();
      close();
      return {When::now};
    }
    show_progress();
    if (!jobs_.run_admitted(table_, stop)) close();
    return {When::now};
  }
  if (!applied) {
    if (const auto problem = consumer.capture_problem()) throw Error(*problem);
    status_.update([](EntityStatus& status) { status.lag = {}; });
    state_.withdraw_question(Approval::Step::replace_table);
  }
  // Until a watermark is reached, only a batch shows that what failed before works now.
  const bool is_blocked =
      entity_.config.on_bad_row == OnBadRow::stop && table_->quarantine.first_conflict();
  if ((applied || !watermark_) && !is_blocked) show_progress();
  return {applied ? When::now : When::on_wake};
}

// A row that clashed with another is tried again once the lane has caught up, because the other
// row's own change may have come since.
void Lane::settle_clashes(Stop stop) {
  Quarantine& quarantine = table_->quarantine;
  if (quarantine.has_new_conflicts()) {
    applier_->refresh(table_->quarantined_keys(Quarantine::Which::conflicts), stop);
    quarantine.retried();
  }
  if (entity_.config.on_bad_row != OnBadRow::stop) return;
  if (const auto problem = quarantine.first_conflict()) throw RowRefused(*problem);
}

// A refused row keeps its old values, so the clearing lasts while there are any.
bool Lane::can_finish_clearing() const {
  return !state_->clearing.empty() && table_->quarantine.empty();
}

void Lane::finish_clearing() {
  table_->ownership.forget_columns(state_->clearing);
  state_.finish_clearing();
}

void Lane::close() {
  watermark_.reset();
  consumer_.reset();
  applier_.reset();
  table_.reset();
  if (context_.log && state_->phase == Phase::starting && !inherits_backlog(entity_, record())) {
    log().retention.release(entity_.id);
  }
}

void Lane::show_progress() {
  using State = EntityStatus::State;
  backoff_.reset();
  was_refused_ = false;
  const std::optional<Problem> question = open_questions(record());
  awaits_approval_ = question.has_value();
  State before = State::active;
  bool is_new_question = false;
  status_.update([&](EntityStatus& status) {
    before = std::exchange(status.state, State::active);
    is_new_question = std::exchange(status.problem, question) != question && question;
  });
  if (before != State::active) log::info(entity_.id, "It is active, and follows changes.");
  if (question && is_new_question) log::error(entity_.id, *question);
}

Task::Next Lane::fail(const Problem& problem, Hold hold) {
  close();
  was_refused_ = false;
  if (!context_.log) return fail_offline(problem, hold);
  const std::chrono::milliseconds delay = backoff_.next();
  // The first retry is silent, so that a stale connection is mended unseen.
  if (delay.count() == 0) {
    log::debug(entity_.id, to_string(problem));
    return {When::now};
  }
  if (status_.read().problem != problem) log::error(entity_.id, problem);
  show_failure(problem, hold);
  return {When::after_delay, delay};
}

void Lane::show_failure(const Problem& problem, Hold hold) {
  awaits_approval_ = hold == Hold::approval;
  status_.update([&](EntityStatus& status) {
    status.state = hold == Hold::none ? EntityStatus::State::error : EntityStatus::State::hold;
    status.reason = hold;
    status.problem = problem;
  });
  jobs_.fail(problem);
}

}  // namespace rowtide
