// How a group decides what to do next, and does it.

#include <absl/cleanup/cleanup.h>

#include <algorithm>

#include "base/log.h"
#include "engine/group/group.h"
#include "engine/group/target_transaction.h"
#include "engine/lane/journal_consumer.h"
#include "engine/lane/permit.h"
#include "engine/lane/signals.h"
#include "engine/safety/target_watch.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;

// One locked table makes it likely that others are locked too, and each wait adds up.
constexpr auto lock_wait_in_trial = 50ms;
// A member is suspect after a step this long, and condemned if that goes on in a trial.
constexpr auto long_step = 3s;
constexpr auto time_to_answer = 2s;
constexpr auto roll_call_interval = 250ms;

// Of the failure that is being handled, so that lanes on several threads share no exception.
std::exception_ptr copy_of_failure() {
  try {
    throw;
  } catch (const Cancelled& cancelled) {
    return std::make_exception_ptr(cancelled);
  } catch (const TableLocked& locked) {
    return std::make_exception_ptr(locked);
  } catch (const std::exception& failure) {
    return std::make_exception_ptr(Error(problem_of(failure)));
  }
}

}  // namespace

Task::Next Group::step(bool /*long_turn*/, Stop stop) {
  Lock lock(mutex_);
  std::variant<Round, Next> planned = plan();
  if (const Next* next = std::get_if<Next>(&planned)) return *next;
  std::stop_source either = round_stop_ = {};
  lock.unlock();

  auto& round = std::get<Round>(planned);
  const absl::Cleanup at_last = [&] { give_back(round); };
  const Permit* const permit = round.borrowed.front()->member->permit();
  if (permit != nullptr && !permit->is_valid()) return {When::after_delay, roll_call_interval};
  const std::stop_callback stopped(stop, RequestStop{either});
  const std::stop_callback lapsed(permit != nullptr ? permit->lapsed() : std::stop_token(),
                                  RequestStop{either});
  const bool needs_probe = round.is_probe || !round.left_out.empty();
  if ((!needs_probe || probe(round, either.get_token())) && !round.is_probe)
    run(round, either.get_token());
  return {When::now};
}

std::variant<Group::Round, Task::Next> Group::plan() {
  awaited_ = 0;
  if (pauses_ > 0) return Next{When::on_wake};
  const Clock::time_point now = Clock::now();
  if (now < gathers_until_ && awaiting_watermarks_ == 0 && !with_entries_.empty()) {
    return Next{When::after_delay,
                std::chrono::ceil<std::chrono::milliseconds>(gathers_until_ - now)};
  }
  Roll roll = call_roll(horizon_);
  if (roll.ready.empty() && roll.awaited.empty()) {
    if (roll.condemned.empty()) {
      trial_began_.reset();
      reach(horizon_);
      return Next{When::on_wake};
    }
    // Every member is in trouble, so leaving some behind would help nobody.
    next_trial_ = now + time_to_answer;
    trial_began_.reset();
    return Next{When::now};
  }

  const bool has_others = roll.ready.size() + roll.awaited.size() > 1 && !roll.ready.empty();
  if (!is_strict_ && !trial_began_ && roll.has_suspect && has_others) {
    if (now < next_trial_) return Next{When::after_delay, roll_call_interval};
    Round round{.is_probe = true};
    lend(*roll.ready.front(), round);
    return round;
  }
  const Seat* const obstacle = find_obstacle(nullptr);
  const auto is_apart = [](const Seat* seat) { return !seat->is_in_step; };
  if (!roll.awaited.empty() ||
      (obstacle != nullptr && std::ranges::any_of(with_problem_, is_apart)))
    return wait_for(roll);
  return borrow(std::move(roll));
}

Group::Roll Group::call_roll(Cut until) {
  const Clock::time_point now = Clock::now();
  Roll roll;
  for (Seat* seat : with_entries_) {
    if (seat->report.next_cut >= until || seat->holder == Seat::Holder::group) continue;
    roll.has_suspect |= seat->is_failing ||
                        (seat->holder == Seat::Holder::lane && now - seat->entered_at > long_step);
    if (is_condemned(*seat)) {
      roll.condemned.push_back(seat);
    } else {
      (seat->can_borrow() ? roll.ready : roll.awaited).push_back(seat);
    }
  }
  return roll;
}

bool Group::is_condemned(const Seat& seat) const {
  if (!trial_began_) return false;
  if (seat.strikes >= strikes_to_condemn) return true;
  const Clock::time_point since = std::max(seat.entered_at + long_step, *trial_began_);
  return seat.holder == Seat::Holder::lane && Clock::now() - since > time_to_answer;
}

Task::Next Group::wait_for(const Roll& roll) {
  if (trial_began_) {
    const Clock::time_point rested = Clock::now() - roll_call_interval;
    for (Seat* seat : roll.awaited) {
      const bool sleeps = !seat->report.is_open && seat->holder == Seat::Holder::nobody;
      if (sleeps && seat->entered_at < rested) wake(*seat, /*ends_backoff=*/true);
    }
  } else if (find_obstacle(nullptr) != nullptr) {
    for (Seat* seat : roll.ready) {
      if (!std::exchange(seat->knows_obstacle, true)) wake(*seat);
    }
  }
  // With a thousand members, each that opens would otherwise have the roll called again.
  awaited_ = roll.awaited.size();
  return {When::after_delay, roll_call_interval};
}

Group::Round Group::borrow(Roll roll) {
  const auto next_cut = [](const Seat* seat) { return seat->report.next_cut; };
  const Seat& first = **std::ranges::min_element(roll.ready, {}, next_cut);
  const Cut stride =
      seats_.size() > cuts::tables_per_slice ? cuts::slice : first.member->consumer().stride();
  Round round{.until = std::min(horizon_, cuts::end_of(first.report.next_cut, stride)),
              .may_park = unsettled_ > 0,
              .is_in_trial = trial_began_.has_value()};
  // After a failure, those that have not been tried go first. So finding all that are in trouble
  // writes no table more than twice.
  std::ranges::sort(roll.ready, {}, [](const Seat* seat) {
    return std::tie(seat->last_undone, seat->member->entity().id);
  });
  for (Seat* seat : roll.ready) {
    if (seat->report.next_cut < round.until) lend(*seat, round);
  }
  for (const Seat* seat : roll.condemned) round.left_out.push_back(seat->member);
  round.ends_backlog = round.until == horizon_;
  ++rounds_;
  return round;
}

void Group::lend(Seat& seat, Round& round) {
  seat.holder = Seat::Holder::group;
  round.borrowed.push_back(&seat);
}

bool Group::probe(const Round& round, Stop stop) {
  const Entity& entity = round.borrowed.front()->member->entity();
  bool is_well = !round.borrowed.front()->member->consumer().capture_problem();
  try {
    entity.target_watch->ask(stop);
    entity.source->identify(stop);
  } catch (const std::exception& failure) {
    log::debug(entity.config.target, failure.what());
    is_well = false;
  }
  const Lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (!is_well) {
    trial_began_.reset();
    next_trial_ = now + 1s;
  } else if (round.is_probe) {
    trial_began_ = now;
    // A lock is no outage, so one that was met just now need not be met again.
    for (Seat* seat : with_entries_)
      seat->strikes = now - seat->locked_at < time_to_answer ? strikes_to_condemn : 0;
  }
  return is_well;
}

void Group::run(Round& round, Stop stop) {
  std::vector<JournalConsumer*> tables;
  for (const Seat* seat : round.borrowed) tables.push_back(&seat->member->consumer());
  const auto widen_round = [&](std::vector<JournalConsumer*>& all, Cut until, Stop widen_stop) {
    return widen(round, all, until, widen_stop);
  };
  session().limit_lock_waits(round.is_in_trial ? lock_wait_in_trial : usual_lock_wait);
  TargetTransaction transaction(session(), std::move(tables), widen_round, round.may_park);
  bool has_committed = false;
  try {
    has_committed = transaction.run(round.until, stop);
  } catch (const std::exception&) {
    return blame(round, transaction);
  }
  settle(round, transaction, has_committed);
}

bool Group::widen(Round& round, std::vector<JournalConsumer*>& tables, Cut until, Stop stop) {
  Lock lock(mutex_);
  Roll roll;
  const auto are_all_there = [&]() REQUIRES(mutex_) {
    roll = call_roll(until);
    return horizon_ >= until && roll.awaited.empty();
  };
  if (!changed_.wait_for(lock, stop, 1s, are_all_there) || pauses_ > 0) return false;
  for (Seat* seat : roll.ready) {
    lend(*seat, round);
    tables.push_back(&seat->member->consumer());
  }
  for (const Seat* seat : roll.condemned) round.left_out.push_back(seat->member);
  return true;
}

void Group::settle(const Round& round, const TargetTransaction& transaction, bool has_committed) {
  const Lock lock(mutex_);
  for (Seat* seat : round.borrowed) {
    const JournalConsumer& consumer = seat->member->consumer();
    seat->report.next_cut = consumer.next_cut();
    if (!consumer.has_backlog()) with_entries_.erase(seat);
    if (has_committed) {
      seat->is_failing = seat->knows_obstacle = false;
      seat->strikes = 0;
      seat->is_woken |= seat->member->committed();
    } else if (!is_strict_ && consumer.has_backlog() &&
               cuts::end_of(consumer.next_cut(), cuts::span) + cuts::span < level_) {
      leave_behind(*seat);  // It has been paused, and the others must not wait for its backlog.
    }
  }
  if (has_committed) {
    trial_began_.reset();
    for (GroupMember* member : round.left_out) {
      if (seats_.contains(member)) leave_behind(seat_of(*member));
    }
    const Target& target = *round.borrowed.front()->member->entity().target;
    if (round.ends_backlog) gathers_until_ = Clock::now() + target.traits().least_interval;
  }
  if (has_committed || round.left_out.empty()) reach(transaction.end());
}

// To be called while the transaction's failure is being handled.
void Group::blame(const Round& round, const TargetTransaction& transaction) {
  const Lock lock(mutex_);
  const JournalConsumer* const culprit = transaction.culprit();
  bool was_reached = true;
  for (Seat* seat : round.borrowed) {
    const JournalConsumer& consumer = seat->member->consumer();
    if (was_reached) seat->last_undone = rounds_;
    was_reached &= &consumer != culprit;
    const bool is_at_fault = culprit == nullptr || &consumer == culprit;
    if (!is_at_fault && !transaction.needs_fence(consumer)) continue;
    if (!is_at_fault || round_stop_.stop_requested()) {
      seat->member->interrupted(std::make_exception_ptr(Reopen{}));
    } else {
      seat->member->interrupted(culprit != nullptr ? std::current_exception() : copy_of_failure());
    }
    seat->report.is_open = false;
    seat->is_woken = true;
  }
}

void Group::give_back(const Round& round) {
  const Lock lock(mutex_);
  for (Seat* seat : round.borrowed) {
    if (Permit* permit = seat->member->permit()) permit->note_work();
    seat->holder = Seat::Holder::nobody;
    if (seat->is_woken) wake(*seat, /*ends_backoff=*/true);
  }
  changed_.notify_all();
}

}  // namespace rowtide
