// How a lane applies changes, and catches up for the jobs that wait for that.

#include "base/log.h"
#include "engine/lane/lane.h"
#include "engine/lane/signals.h"

namespace rowtide {

bool Lane::follows() const {
  const bool has_copied =
      state_->phase == Phase::following || (state_->phase == Phase::sweeping && sweep_waits_);
  return has_copied && !state_.owes_mend();
}

Task::Next Lane::follow(Stop stop) {
  JournalConsumer& consumer = *consumer_;
  review_place();
  if (!jobs_.empty() || consumer.has_backlog()) table_->confirm_target(stop);
  if (!watermark_ && needs_watermark() && !raise_watermark(stop)) return {When::now};

  const bool leaves_it_to_group = is_in_step();
  bool applied = std::exchange(has_committed_, false);
  if (leaves_it_to_group) {
    consumer.review(stop);
  } else {
    // Whoever waits for a watermark does not wait for changes to gather.
    if (const auto left = consumer.time_to_gather(); !watermark_ && left.count() > 0) {
      return {When::after_delay, left};
    }
    applied = consumer.apply_batch(stop);
    if (applied) applied_at_ = std::chrono::steady_clock::now();
  }
  if (state_.owes_mend()) return {When::now};  // Whoever waits for the watermark waits for it too.
  if (watermark_ && consumer.has_reached(*watermark_)) return reach_watermark(stop);

  const bool is_idle = leaves_it_to_group
                           ? !consumer.has_backlog() || consumer.next_cut() >= consumer.horizon()
                           : !applied;
  if (is_idle) {
    if (const auto problem = consumer.capture_problem()) throw Error(*problem);
    state_.withdraw_question(Approval::Step::replace_table);
  } else if (leaves_it_to_group && show_obstacle()) {
    return {When::on_wake};
  }
  // Until a watermark is reached, only a batch shows that what failed before works now.
  const bool is_blocked =
      entity_.config.on_bad_row == OnBadRow::stop && table_->quarantine.first_conflict();
  if ((applied || (is_idle && !watermark_)) && !is_blocked) show_progress();
  return {applied && !leaves_it_to_group ? When::now : When::on_wake};
}

bool Lane::needs_watermark() const {
  return !jobs_.empty() || is_apart() || table_->quarantine.has_new_conflicts() ||
         can_finish_clearing() || state_.distrusts_until_caught_up();
}

// Returns false if a request must be dealt with first.
bool Lane::raise_watermark(Stop stop) {
  Lock lock(requests_mutex_);
  jobs_.admit();
  const Lookahead::CatchingUpTicket ticket = std::exchange(catching_up_, nullptr);
  lock.unlock();
  // A request made before one of those jobs was posted must take effect before it runs.
  if (has_requests()) return false;

  resources().waiters.add(*this);
  // The ticket's watermark is later than the jobs, but may be earlier than the lane's other needs.
  const bool has_other_needs = state_->is_apart || table_->quarantine.has_new_conflicts() ||
                               can_finish_clearing() || state_.distrusts_until_caught_up();
  if (!has_other_needs) {
    const auto ahead = resources().lookahead.redeem(ticket, entity_, log().capture, stop);
    if (ahead && ahead->source && ahead->source->same_as(table_->schema)) {
      watermark_ = Watermark{ahead->watermark};
      return true;
    }
  }
  table_->confirm_schema(stop);  // The log is silent about much DDL.
  watermark_ = consumer_->issue_watermark(stop);
  return true;
}

void Lane::drop_watermark() {
  watermark_.reset();
  resources().waiters.remove(*this);
}

Task::Next Lane::reach_watermark(Stop stop) {
  drop_watermark();
  if (!settle_clashes(stop)) return {When::after_delay, std::chrono::milliseconds(200)};
  if (can_finish_clearing()) {
    finish_clearing();
    close();
    return {When::now};
  }
  rejoin();
  show_progress(/*is_caught_up=*/!jobs_.empty());
  const bool have_run = jobs_.run_admitted(table_, stop);
  pending_cure_.add(table_->wanted_cure);
  if (!have_run || !table_->wanted_cure.reason.empty()) close();
  return {When::now};
}

// A row that clashed with another is tried again once the lane has caught up, because the other
// row's own change may have come since. Returns false if it should wait for other tables' rows.
bool Lane::settle_clashes(Stop stop) {
  constexpr int most_fruitless_settlings = 10;
  Quarantine& quarantine = table_->quarantine;
  if (quarantine.has_new_conflicts()) {
    const Rows keys = table_->quarantined_keys(Quarantine::Which::conflicts);
    applier_->refresh(keys, stop);
    const bool may_pass =
        quarantine.count_of(keys) < keys.size() || !resources().pending_copies.empty();
    fruitless_settlings_ = may_pass ? 0 : fruitless_settlings_ + 1;
    if (has_references_ && quarantine.first_conflict() &&
        fruitless_settlings_ < most_fruitless_settlings) {
      return false;
    }
    quarantine.retried();
  }
  if (entity_.config.on_bad_row != OnBadRow::stop) return true;
  if (const auto problem = quarantine.first_conflict()) throw RowRefused(*problem);
  return true;
}

// A refused row keeps its old values, so the clearing lasts while there are any.
bool Lane::can_finish_clearing() const {
  return !state_->clearing.empty() && table_->quarantine.empty();
}

void Lane::finish_clearing() {
  table_->ownership.forget_columns(state_->clearing);
  state_.finish_clearing();
}

// A table that has been copied is active only once it shows the same moment as its group.
void Lane::show_progress(bool is_caught_up) {
  using State = EntityStatus::State;
  backoff_.reset();
  was_refused_ = false;
  shown_failure_.reset();
  const std::optional<Problem> question = open_questions(record());
  awaits_approval_ = question.has_value();
  const bool is_level = group_ == nullptr || (is_in_step() && group_->is_level(*this));
  const bool is_settled = !is_apart() && (is_level || is_caught_up);
  bool is_new_question = false;
  status_.update([&](EntityStatus& status) {
    if (is_settled || status.state != State::copying) status.state = State::active;
    // Whatever parts it from the others clears this, so it lasts until then.
    if (group_ != nullptr && is_settled) status.is_in_step = true;
    is_new_question = std::exchange(status.problem, question) != question && question;
  });
  if (is_settled && !std::exchange(is_announced_, true))
    log::info(entity_.id, "It is active, and follows changes.");
  if (question && is_new_question) log::error(entity_.id, *question);
}

}  // namespace rowtide
