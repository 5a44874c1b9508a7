#include "engine/lane/lane.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/log.h"
#include "engine/events/event_copy.h"
#include "engine/failpoint.h"
#include "engine/lane/signals.h"
#include "engine/mirror/sweep.h"
#include "engine/rules/rule_keeper.h"
#include "engine/safety/safeguards.h"
#include "engine/safety/target_watch.h"
#include "engine/schema/target_fitting.h"

namespace rowtide {

using State = EntityStatus::State;

// An entity that starts `now` was meant to skip a long read, so its census is cut short.
constexpr std::chrono::seconds census_patience{30};

constexpr const char* missed_deletes =
    "No event will tell of rows that were deleted meanwhile. Consumers that keep rows should drop "
    "those that the copy does not bring.";

namespace {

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

Offset hold_place(const Entity& entity, const EntityRecord& record, const LaneContext& context) {
  if (inherits_backlog(entity, record)) {
    const Offset first = context.journal.range(entity.stream()).first;
    context.retention.hold(record.id, entity.stream(), first);
    return first;
  }
  if (record.phase != EntityRecord::Phase::starting && find_gap(record, context).empty()) {
    context.retention.hold(record.id, entity.stream(), record.checkpoint);
  }
  return record.checkpoint;
}

Lane::Lane(Entity entity, EntityRecord record, LaneContext context, bool is_vouched_for)
    : entity_(std::move(entity)),
      context_(std::move(context)),
      status_({.table = entity_.config.table,
               .target = entity_.config.target,
               .to = entity_.to,
               .resync_reason = record.resync_reason}),
      record_(std::move(record)),
      is_vouched_for_(is_vouched_for) {
  record_.checkpoint = hold_place(entity_, record_, context_);
  if (const auto& order = entity_.desired.restart) resync_requested_ = record_.order != order->id;
  const bool copies = entity_.config.start == Start::full_copy || !record_.resync_reason.empty();
  if (record_.phase == Phase::copying || (record_.phase == Phase::starting && copies)) {
    note_copy(entity_, EventTarget::CopyStage::expected);
  }
}

Lane::~Lane() { note_copy(entity_, EventTarget::CopyStage::withdrawn); }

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
    const std::lock_guard lock(consent_mutex_);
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
    return advance(long_turn, stop);
  } catch (const Cancelled&) {
    return {When::on_wake};
  } catch (const NeedsResync& need) {
    pending_cure_.add({need.what(), need.sweep()});
    has_lost_place_ = true;
  } catch (const SchemaChanged&) {
    log::debug(entity_.id, "The source table has changed.");
  } catch (const NeedsApproval& wait) {
    if (entity_.target_watch->is_in_doubt(std::exchange(applied_at_, {}))) {
      pending_cure_.add({"its last changes may have gone to another server", Sweep::missed});
    }
    return fail(wait.problem(), State::hold, "approval");
  } catch (const Held& held) {
    return fail(held.problem(), State::hold, "schema change");
  } catch (const std::exception& failure) {
    const Problem problem = problem_of(failure);
    // Whatever takes its name later, the log will have missed some of it.
    if (problem == table_missing(entity_.config.table)) {
      pending_cure_.add({"the table was gone", Sweep::missed});
    }
    if (!is_dropped(entity_, problem)) return fail(problem, State::error, "");
    context_.retention.release(record_.id);
    return fail(problem, State::hold, "dropped");
  }
  close();
  return {When::now};
}

Task::Next Lane::advance(bool long_turn, Stop stop) {
  if (!table_) jobs_.admit();
  take_requests();
  if (!table_) open(stop);
  const auto needs_census = [this] {
    return table_->ownership.state() == Ownership::State::uncounted;
  };
  if (owes_mend() && !needs_census()) split_unread_parts(stop);
  const bool sweep_waits = record_.phase == Phase::sweeping && sweep_waits_;
  const bool follows = record_.phase == Phase::following || sweep_waits;
  if (follows && !needs_census() && !owes_mend()) return follow(stop);
  if (const auto left = time_until_copy(); left.count() > 0) return {When::after_delay, left};
  if (!long_turn) return {When::in_long_turn};

  if (record_.phase == Phase::starting) pin(stop);
  if (needs_census()) {
    const bool copies = record_.phase != Phase::following;
    take_census(*table_, copies ? std::nullopt : std::optional(census_patience), stop);
  }
  if (owes_mend()) {
    mend(stop);
    return {When::now};
  }
  if (record_.phase == Phase::copying) copy(stop);
  if (record_.phase == Phase::sweeping && !owes_mend()) sweep(stop);
  return {When::now};
}

void Lane::take_requests() {
  if (resync_requested_.exchange(false)) {
    pending_cure_ = {"a user asked for it", Sweep::requested};
    is_requested_ = true;
    close();
  }
  if (reopen_requested_.exchange(false)) close();

  std::unique_lock lock(consent_mutex_);
  const std::optional<Consent> consent = std::exchange(consent_, std::nullopt);
  lock.unlock();
  if (!consent) return;
  EntityRecord next = record_;
  const std::optional<Problem> answered = give_consent(next, *consent);
  if (!answered) return;
  context_.store.save_entity(next);
  record_ = std::move(next);
  log::info(entity_.id, "A person has answered: " + answered->summary);
  sweep_waits_ &= !consent->covers_sweep;
  close();
}

bool Lane::has_requests() {
  const std::lock_guard lock(consent_mutex_);
  return resync_requested_ || reopen_requested_ || consent_;
}

void Lane::open(Stop stop) {
  Safeguards safeguards(entity_, record_, context_.store, context_.scratch, is_requested_);
  safeguards.confirm_databases(stop);
  context_.capture.wait_until_sole_reader(stop);
  TablePlan table_plan = draw(stop);
  const bool is_vouched_for = std::exchange(is_vouched_for_, false);
  const bool has_other_parts =
      record_.shape &&
      record_.shape->source.revision.parts != table_plan.shape.source.revision.parts &&
      table_plan.shape.source.revision.parts.size() > 1;
  const bool is_in_doubt = record_.phase == Phase::starting || has_other_parts ||
                           !needed_cure(table_plan).reason.empty();
  if ((is_in_doubt && !is_vouched_for) || first_unlogged_part(table_plan.shape.source) != nullptr) {
    require_passed(entity_.source->check(
        {.selections = {table_plan.mapping.selection}, .owns_log_reader = true}, stop));
    context_.capture.publish(stop);
    table_plan = draw(stop);  // Publishing changes the table's revision.
    if (const Part* part = first_unlogged_part(table_plan.shape.source)) {
      throw Error(not_yet_logged(*part));
    }
  }
  if (const Revision& revision = table_plan.shape.source.revision; !revision.parts.empty()) {
    context_.capture.note_opened(entity_.config.table, digest_of(revision), stop);
  }
  safeguards.confirm_table(table_plan, stop);
  if (const Cure cure = needed_cure(table_plan); !cure.reason.empty()) start_over(cure);
  safeguards.plan_copy(table_plan, stop);
  fit_target(entity_, table_plan, safeguards.terms(table_plan), record_, context_.store, stop);
  is_requested_ = false;
  status_.update([&](EntityStatus& status) {
    status.resync_reason = record_.resync_reason;
    if (!table_plan.source_changed) return;
    ++status.schema_changes;
    status.schema_change = in_words(entity_, table_plan);
  });

  table_ = safeguards.open_table(table_plan, record_.shape.value_or(SavedSchema{}).target_identity,
                                 status_, stop);
  table_->has_made_table = !table_plan.table;
  table_->show_warnings(table_plan.checks, record_.phase == Phase::starting ||
                                               table_plan.source_changed || has_other_parts);
  consumer_.emplace(*table_, record_, context_, stop);
}

TablePlan Lane::draw(Stop stop) {
  const TableSchema table =
      entity_.rule_keeper->settle(entity_, record_.shape, context_.store, stop);
  TablePlan table_plan = plan_table(entity_, table, record_.shape, stop);
  if (!is_requested_) hold_for_schema_change(entity_, table_plan, record_, context_.store);
  require_passed(table_plan.checks);
  return table_plan;
}

Cure Lane::needed_cure(const TablePlan& table_plan) const {
  Cure cure;
  cure.add({table_plan.resync_reason, table_plan.sweep});
  cure.add(pending_cure_);
  if (is_half_altered(record_, table_plan)) cure.add({"its table changed twice in a short time"});
  if (record_.phase != Phase::starting) cure.add({find_gap(record_, context_), Sweep::missed});
  return cure;
}

void Lane::start_over(const Cure& cure) {
  // The order's id is saved with the resync's first step, so a crash before that loses nothing.
  if (const auto& order = entity_.desired.restart) record_.order = order->id;
  const bool has_place = record_.phase != Phase::starting;
  if (entity_.takes_events() && has_place && !has_lost_place_ &&
      find_gap(record_, context_).empty()) {
    plan_resend(record_, cure.reason, context_.store);
  } else if (has_place || !record_.resync_reason.empty() || is_requested_) {
    EntityRecord next = record_;
    // A user who asked for a resync did not ask for what a later edit would have it delete.
    const bool is_edited =
        record_.shape && record_.shape->rules_fingerprint != fingerprint(entity_.config.rules);
    if (is_edited) next.sweep = std::min(next.sweep, Sweep::missed);
    next.sweep = wider(next.sweep, cure.sweep);
    next.is_first_copy = false;
    drop_approval(next, Approval::Step::sweep);
    if (has_place && cure.keeps_place()) {
      plan_refill(next, cure.reason);
    } else {
      next.phase = Phase::starting;
      next.resync_reason = cure.reason;
    }
    if (has_place) {
      const char* name = next.sweep == Sweep::none ? "refill" : "resync";
      log::warn(entity_.id, {.code = "entity.resync",
                             .summary = fmt::format("It is being copied again ({}).", name),
                             .cause = cure.reason,
                             .fix = entity_.takes_events() ? missed_deletes : ""});
    }
    failpoint::around("resync", record_.id, [&] { context_.store.save_entity(next); });
    record_ = std::move(next);
    if (record_.phase == Phase::starting) context_.retention.release(record_.id);
    status_.update([&](EntityStatus& status) { status.resync_reason = cure.reason; });
  }
  pending_cure_ = {};
  has_lost_place_ = false;
  sweep_waits_ = false;
}

// A refused row keeps its old values, so the clearing lasts while there are any.
bool Lane::ends_clearing() const { return !record_.clearing.empty() && table_->quarantine.empty(); }

Task::Next Lane::follow(Stop stop) {
  JournalConsumer& follower = *consumer_;
  const bool has_work =
      !jobs_.empty() || record_.checkpoint != context_.journal.range(entity_.stream()).end;
  if (has_work) table_->confirm_target(stop);
  if (!watermark_ && (!jobs_.empty() || table_->quarantine.has_new_conflicts() || ends_clearing() ||
                      record_.unsettled_until == until_caught_up)) {
    jobs_.admit();
    // A request made before one of those jobs was posted must take effect before it runs.
    if (has_requests()) return {When::now};
    table_->confirm_schema(stop);  // The log is silent about much DDL.
    awaits_watermark_ = true;
    watermark_ = follower.issue_watermark(stop);
  }

  // Whoever waits at a watermark does not wait for changes to gather.
  if (const auto left = follower.time_to_gather(); !watermark_ && left.count() > 0) {
    return {When::after_delay, left};
  }

  const bool applied = follower.apply_batch(stop);
  if (applied) applied_at_ = std::chrono::steady_clock::now();
  if (owes_mend()) return {When::now};  // Whoever waits at the watermark waits for that too.
  if (watermark_ && follower.has_reached(*watermark_)) {
    watermark_.reset();
    awaits_watermark_ = false;
    follower.settle_conflicts(stop);
    if (ends_clearing()) {
      finish_clearing(*table_, record_, context_.store);
      close();
      return {When::now};
    }
    show_progress();
    if (!jobs_.run_admitted(table_, stop)) close();
    return {When::now};
  }
  if (!applied) {
    if (const auto problem = context_.capture.problem()) throw Error(*problem);
    status_.update([](EntityStatus& status) { status.lag = {}; });
  }
  // Until a watermark is reached, only a batch shows that what failed before works now.
  const bool is_blocked =
      entity_.config.on_bad_row == OnBadRow::stop && table_->quarantine.first_conflict();
  if ((applied || !watermark_) && !is_blocked) show_progress();
  return {applied ? When::now : When::on_wake};
}

void Lane::enter(Phase phase) {
  EntityRecord next = record_;
  next.phase = phase;
  if (phase == Phase::following) {
    next.sweep = Sweep::none;
    drop_approval(next, Approval::Step::sweep);
    drop_approval(next, Approval::Step::change_database);
  }
  failpoint::around("phase", record_.id, [&] { context_.store.save_entity(next); });
  record_ = std::move(next);
}

void Lane::close() {
  watermark_.reset();
  consumer_.reset();
  table_.reset();
  if (record_.phase == Phase::starting && !inherits_backlog(entity_, record_))
    context_.retention.release(record_.id);
}

void Lane::show_progress() {
  backoff_.reset();
  const std::optional<Problem> question = open_questions(record_);
  State before = State::active;
  bool is_new_question = false;
  status_.update([&](EntityStatus& status) {
    before = std::exchange(status.state, State::active);
    is_new_question = std::exchange(status.problem, question) != question && question;
  });
  if (before != State::active) log::info(entity_.id, "It is active, and follows changes.");
  if (question && is_new_question) log::error(entity_.id, *question);
}

Task::Next Lane::fail(const Problem& problem, State state, const std::string& reason) {
  close();
  const std::chrono::milliseconds delay = backoff_.next();
  // A retry rehearses only if the status shows the refusal.
  const bool must_show = entity_.takes_events() && problem.code == "row.refused";
  if (delay.count() == 0 && !must_show) {
    log::debug(entity_.id, to_string(problem));
    return {When::now};
  }
  if (status_.read().problem != problem) log::error(entity_.id, problem);
  status_.update([&](EntityStatus& status) {
    status.state = state;
    status.reason = reason;
    status.problem = problem;
  });
  jobs_.fail(problem);
  return {When::after_delay, delay};
}

}  // namespace rowtide
