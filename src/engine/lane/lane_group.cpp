// A lane's place in its group: being borrowed, stepping out and joining again.

#include "base/log.h"
#include "engine/lane/lane.h"

namespace rowtide {
namespace {

Problem out_of_step() {
  return {.code = "entity.out_of_step",
          .summary = "The target's other tables have gone on without it.",
          .cause = "It could not take its part of a transaction, or was too far behind.",
          .fix =
              "It rejoins them once it has caught up. To have them wait instead, set `atomicity: "
              "strict` on the target."};
}

}  // namespace

EntityStatus Lane::status() const {
  EntityStatus status = status_.read();
  if (is_left_behind_) status.warnings.push_back(out_of_step());
  return status;
}

void Lane::wake(bool ends_backoff) {
  if (is_withdrawn_) return;
  ends_backoff ? resources().scheduler.hurry(*this) : resources().scheduler.wake(*this);
}

void Lane::left_behind() {
  is_left_behind_ = true;
  status_.update([](EntityStatus& status) { status.is_in_step = false; });
  log::warn(entity_.id, out_of_step());
}

// Most commits need nothing of the lane, and are not worth a step.
bool Lane::committed() {
  has_committed_ = true;
  applied_at_ = std::chrono::steady_clock::now();
  if (!is_announced_ || !follows() || !state_->approvals.empty()) return true;
  if (state_->shape->doubts_key || consumer_->capture_problem()) return true;
  if (!watermark_) return needs_watermark();
  return watermark_->offset && state_->checkpoint >= *watermark_->offset;
}

void Lane::step_out() {
  if (group_ == nullptr) return;
  group_->step_out(*this);
  status_.update([](EntityStatus& status) { status.is_in_step = false; });
}

void Lane::review_place() {
  if (group_ == nullptr || is_in_step()) return;
  state_.set_apart(true);
  is_announced_ = false;
  // A table under foreign keys cannot catch up by itself, since its rows need the others'.
  if (has_references_) group_->join(*this, consumer_->horizon());
}

void Lane::rejoin() {
  state_.set_apart(false);
  if (group_ == nullptr || is_in_step()) return;
  group_->join(*this, consumer_->horizon());
  if (is_left_behind_.exchange(false))
    log::info(entity_.id, "It is in step with the others again.");
}

// Returns whether its changes wait for another table of a strict group.
bool Lane::show_obstacle() {
  const std::optional<Problem> obstacle = group_->obstacle(*this);
  if (!obstacle || shown_failure_) return false;
  if (status_.read().problem != obstacle) log::warn(entity_.id, *obstacle);
  if (obstacle->retry != Retry::with_backoff) {
    jobs_.admit();
    drop_watermark();
  }
  show_failure(*obstacle, Hold::none);
  return true;
}

GroupMember::Report Lane::report() {
  if (!follows()) step_out();
  const bool is_open = consumer_.has_value();
  const bool is_whole =
      follows() && !state_->is_apart && (!is_open || !table_->quarantine.first_conflict());
  return {.is_open = is_open,
          .has_backlog = state_->checkpoint != log().journal.range(entity_.stream()).end,
          .next_cut = is_open ? consumer_->next_cut() : 0,
          .awaits_watermark = watermark_.has_value(),
          .is_settled = is_whole || !has_references_ || entity_.atomicity != Atomicity::strict,
          .trouble = std::exchange(trouble_, Report::Trouble::none),
          .problem = shown_failure_};
}

}  // namespace rowtide
