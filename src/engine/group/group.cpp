#include "engine/group/group.h"

#include <fmt/format.h>

#include <algorithm>

namespace rowtide {

Group::Pause Group::pause() {
  const Lock lock(mutex_);
  ++pauses_;
  return {this, [](Group* group) {
            const Lock resuming(group->mutex_);
            if (--group->pauses_ == 0 && !group->seats_.empty()) group->scheduler_.hurry(*group);
          }};
}

void Group::advance(Cut horizon) {
  const Lock lock(mutex_);
  if (horizon <= horizon_) return;
  horizon_ = horizon;
  changed_.notify_all();
  if (!with_entries_.empty() || !ahead_.empty()) scheduler_.wake(*this);
}

void Group::add(GroupMember& member, bool is_in_step, bool has_backlog) {
  const Lock lock(mutex_);
  if (!session_) {
    is_strict_ = member.entity().atomicity == Atomicity::strict;
    session_ = member.entity().target->tables()->open_session({.is_atomic = true});
  }
  Seat& seat = seats_[&member] = {.member = &member, .is_in_step = is_in_step};
  if (is_in_step && has_backlog) with_entries_.insert(&seat);
}

TableSession& Group::session() {
  const Lock lock(mutex_);
  return *session_;
}

void Group::retire(GroupMember& member) {
  Lock lock(mutex_);
  Seat& seat = seat_of(member);
  seat.is_retired = true;
  if (seat.holder != Seat::Holder::group) return;
  std::stop_source round = round_stop_;
  lock.unlock();
  round.request_stop();
  lock.lock();
  changed_.wait(lock, [&] { return seat.holder != Seat::Holder::group; });
}

void Group::remove(GroupMember& member) {
  const Lock lock(mutex_);
  Seat& seat = seat_of(member);
  awaiting_watermarks_ -= seat.report.awaits_watermark ? 1 : 0;
  unsettled_ -= seat.report.is_settled ? 0 : 1;
  const bool was_awaited = with_entries_.erase(&seat) + with_problem_.erase(&seat) > 0;
  ahead_.erase(&seat);
  seats_.erase(&member);
  if (was_awaited) scheduler_.hurry(*this);
}

bool Group::enter(GroupMember& member) {
  const Lock lock(mutex_);
  Seat& seat = seat_of(member);
  seat.is_woken = seat.holder == Seat::Holder::group;
  if (seat.is_woken) return false;
  seat.holder = Seat::Holder::lane;
  seat.entered_at = Clock::now();
  return true;
}

void Group::leave(GroupMember& member, GroupMember::Report report) {
  using Trouble = GroupMember::Report::Trouble;
  const Lock lock(mutex_);
  Seat& seat = seat_of(member);
  seat.holder = Seat::Holder::nobody;
  if (report.trouble != Trouble::none) {
    seat.is_failing = true;
    seat.strikes += report.trouble == Trouble::passing ? 1 : strikes_to_condemn;
    if (report.trouble == Trouble::locked) seat.locked_at = Clock::now();
  } else if (report.is_open && !report.has_backlog) {
    seat.is_failing = false;
  }
  if (seat.is_in_step && report.has_backlog) with_entries_.insert(&seat);
  const bool had_problem = with_problem_.erase(&seat) > 0;
  if (report.problem) with_problem_.insert(&seat);

  awaiting_watermarks_ += report.awaits_watermark ? 1 : 0;
  awaiting_watermarks_ -= seat.report.awaits_watermark ? 1 : 0;
  unsettled_ += report.is_settled ? 0 : 1;
  unsettled_ -= seat.report.is_settled ? 0 : 1;
  // What it knew before it closed is still a lower bound.
  report.next_cut = std::max(report.next_cut, seat.report.next_cut);
  seat.report = std::move(report);
  changed_.notify_all();
  if (!had_problem && !with_entries_.contains(&seat)) return;
  if (awaited_ > 0) --awaited_;
  if (awaited_ == 0) scheduler_.hurry(*this);
}

bool Group::note_entries(GroupMember& member) {
  const Lock lock(mutex_);
  Seat& seat = seat_of(member);
  if (seat.is_in_step) with_entries_.insert(&seat);
  return seat.is_in_step;
}

bool Group::is_in_step(GroupMember& member) const {
  const Lock lock(mutex_);
  return seats_.at(&member).is_in_step;
}

void Group::step_out(GroupMember& member) {
  const Lock lock(mutex_);
  Seat& seat = seat_of(member);
  seat.is_in_step = false;
  ahead_.erase(&seat);
  if (with_entries_.erase(&seat) > 0) scheduler_.hurry(*this);
}

void Group::join(GroupMember& member, Cut horizon) {
  const Lock lock(mutex_);
  Seat& seat = seat_of(member);
  seat.is_in_step = true;
  seat.is_failing = false;
  seat.strikes = 0;
  // It may have been told of entries while it was apart.
  with_entries_.insert(&seat);
  if (horizon > level_) ahead_[&seat] = horizon;
}

bool Group::is_level(GroupMember& member) {
  const Lock lock(mutex_);
  return !ahead_.contains(&seat_of(member));
}

std::optional<Problem> Group::obstacle(GroupMember& member) const {
  const Lock lock(mutex_);
  const Seat* other = find_obstacle(&seats_.at(&member));
  if (other == nullptr) return std::nullopt;
  const Problem& problem = *other->report.problem;
  return Problem{
      .code = "entity.waits_for_group",
      .summary = fmt::format("Its changes wait for those of {}.", other->member->entity().stream()),
      .cause = "The target has `atomicity: strict`. " + problem.summary,
      .fix = "Mend that table's problem, or set `atomicity: transaction`.",
      .retry = problem.retry};
}

const Group::Seat* Group::find_obstacle(const Seat* other_than) const {
  if (!is_strict_) return nullptr;
  const auto found = std::ranges::find_if(with_problem_, [&](Seat* seat) REQUIRES(mutex_) {
    return seat != other_than && (!seat->is_in_step || with_entries_.contains(seat));
  });
  return found == with_problem_.end() ? nullptr : *found;
}

void Group::wake(Seat& seat, bool ends_backoff) {
  if (seat.is_retired) return;
  // One that is closed may sleep on, and the group waits for it anyway.
  if (seat.holder == Seat::Holder::nobody && seat.report.is_open) seat.is_woken = true;
  seat.member->wake(ends_backoff || seat.report.is_open);
}

void Group::leave_behind(Seat& seat) {
  if (!std::exchange(seat.is_in_step, false) || seat.is_retired) return;
  with_entries_.erase(&seat);
  ahead_.erase(&seat);
  seat.member->left_behind();
  wake(seat);
}

void Group::reach(Cut level) {
  level_ = std::max(level_, level);
  std::erase_if(ahead_, [this](const auto& entry) REQUIRES(mutex_) {
    if (entry.second > level_) return false;
    wake(*entry.first);
    return true;
  });
}

}  // namespace rowtide
