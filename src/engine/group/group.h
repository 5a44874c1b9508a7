#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "base/mutex.h"
#include "base/scheduler.h"
#include "base/shared.h"
#include "engine/entity.h"
#include "state/journal/cut.h"

namespace rowtide {

class JournalConsumer;
class Permit;
class TargetTransaction;

// A lane, as its group sees it.
class GroupMember {
 public:
  // How the member stands at the end of a step of its own.
  struct Report {
    enum class Trouble : std::uint8_t { none, passing, lasting, locked };

    bool is_open = false;
    bool has_backlog = false;
    Cut next_cut = 0;  // See JournalConsumer::next_cut(). Known only while it is open.
    bool awaits_watermark = false;
    bool is_settled = true;           // It lacks no row that another table could refer to.
    Trouble trouble = Trouble::none;  // That the step ended in.
    Shared<Problem> problem;          // That it shows, if others may have to wait for it.
  };

  virtual ~GroupMember() = default;

  // These may be called at any time, and never wait.
  virtual const Entity& entity() const = 0;
  virtual void wake(bool ends_backoff) = 0;
  // The group has gone on without it.
  virtual void left_behind() = 0;

  // These are called only while the group has borrowed the member.
  virtual JournalConsumer& consumer() = 0;
  virtual Permit* permit() const = 0;
  // Returns whether the member now needs a step of its own.
  virtual bool committed() = 0;
  // The member's next step must deal with this, as if it had met it by itself.
  virtual void interrupted(std::exception_ptr failure) = 0;
};

// The unit of commit: one target's tables, which change together so that readers see only states
// that the source had. Safe to call from several threads.
//
// A lane does all of its own work but one. While it is *in step*, the group borrows it between its
// steps and applies its entries, in one TargetTransaction with those of all other members. So the
// group waits for any member that has entries and cannot be borrowed. A member that is *apart*
// applies its own entries, and joins again when it has caught up.
//
// Unless the group is strict, it leaves behind a member that keeps the others waiting. An outage
// must not do that, so it first holds a *trial*: it checks that both servers answer, has the member
// try again, and checks again before it goes on alone.
class Group final : public Task {
 public:
  // Keeps the group from starting a transaction while some of its members are missing.
  using Pause = std::shared_ptr<void>;

  Group() = default;
  ~Group() override { stop(); }

  void stop() { scheduler_.stop(); }
  [[nodiscard]] Pause pause();
  // The journal's horizon, once note_entries() has been called for all that is below it.
  void advance(Cut horizon);

  void add(GroupMember& member, bool is_in_step, bool has_backlog);
  // Ends any use of the member, and calls it no more. The group still waits for it until remove().
  void retire(GroupMember& member);
  void remove(GroupMember& member);

  // Brackets each step of the member's own. Entering fails while the member is borrowed, and it is
  // then woken afterwards.
  bool enter(GroupMember& member);
  void leave(GroupMember& member, GroupMember::Report report);

  // The member has new entries. Returns false if it must apply them itself.
  bool note_entries(GroupMember& member);
  bool is_in_step(GroupMember& member) const;
  void step_out(GroupMember& member);
  // The member has applied no entry at or above `horizon`.
  void join(GroupMember& member, Cut horizon);
  // Whether the others have got as far as the member had when it joined. It is woken when they do.
  bool is_level(GroupMember& member);
  // In a strict group: why the member's entries wait for another's, if they do.
  std::optional<Problem> obstacle(GroupMember& member) const;

  // What members write through while they are in step. They open their writers in it themselves.
  TableSession& session();

  Next step(bool long_turn, Stop stop) override;

 private:
  using Clock = std::chrono::steady_clock;

  // A failure that may pass by itself is one strike, and any other is all of them.
  static constexpr int strikes_to_condemn = 3;

  struct Seat {
    GroupMember* member = nullptr;
    bool is_in_step = false;
    bool is_retired = false;
    GroupMember::Report report;

    // Who has the member. One that has been woken is left free for its step.
    enum class Holder : std::uint8_t { nobody, lane, group };
    Holder holder = Holder::nobody;
    bool is_woken = false;
    Clock::time_point entered_at;

    bool is_failing = false;  // It has failed since its last commit.
    int strikes = 0;          // In the present trial.
    Clock::time_point locked_at;
    std::uint64_t last_undone = 0;  // The last round in which its writes were rolled back.
    bool knows_obstacle = false;

    bool can_borrow() const {
      return report.is_open && holder == Holder::nobody && !is_woken && !is_retired;
    }
  };

  // The seats that have entries below the horizon, sorted by what can be done about each.
  struct Roll {
    std::vector<Seat*> ready;
    std::vector<Seat*> awaited;
    std::vector<Seat*> condemned;  // By the trial.
    bool has_suspect = false;
  };

  struct Round {
    std::vector<Seat*> borrowed;
    std::vector<GroupMember*> left_out;
    Cut until = 0;
    bool is_probe = false;  // It only checks the servers, so that a trial can begin.
    bool may_park = true;
    bool is_in_trial = false;
    bool ends_backlog = false;
  };

  // group.cpp: the seats.
  Seat& seat_of(GroupMember& member) REQUIRES(mutex_) { return seats_.at(&member); }
  void wake(Seat& seat, bool ends_backoff = false) REQUIRES(mutex_);
  void leave_behind(Seat& seat) REQUIRES(mutex_);
  void reach(Cut level) REQUIRES(mutex_);
  const Seat* find_obstacle(const Seat* other_than) const REQUIRES(mutex_);

  // group_rounds.cpp: deciding what to do next, and doing it.
  std::variant<Round, Next> plan() REQUIRES(mutex_);
  Roll call_roll(Cut until) REQUIRES(mutex_);
  bool is_condemned(const Seat& seat) const REQUIRES(mutex_);
  Next wait_for(const Roll& roll) REQUIRES(mutex_);
  Round borrow(Roll roll) REQUIRES(mutex_);
  void lend(Seat& seat, Round& round) REQUIRES(mutex_);
  void run(Round& round, Stop stop);
  bool widen(Round& round, std::vector<JournalConsumer*>& tables, Cut until, Stop stop);
  bool probe(const Round& round, Stop stop);
  void settle(const Round& round, const TargetTransaction& transaction, bool has_committed);
  void blame(const Round& round, const TargetTransaction& transaction);
  void give_back(const Round& round);

  mutable Mutex mutex_;
  ConditionVariable changed_;
  std::unordered_map<GroupMember*, Seat> seats_ GUARDED_BY(mutex_);
  std::unordered_set<Seat*> with_entries_ GUARDED_BY(mutex_);  // Only those that are in step.
  std::unordered_set<Seat*> with_problem_ GUARDED_BY(mutex_);
  std::unordered_map<Seat*, Cut> ahead_ GUARDED_BY(mutex_);  // Those that are not yet level.
  std::size_t awaiting_watermarks_ GUARDED_BY(mutex_) = 0;
  std::size_t unsettled_ GUARDED_BY(mutex_) = 0;
  std::size_t pauses_ GUARDED_BY(mutex_) = 0;
  std::size_t awaited_ GUARDED_BY(mutex_) = 0;  // Steps of members that the next round needs first.

  Cut horizon_ GUARDED_BY(mutex_) = 0;
  Cut level_ GUARDED_BY(mutex_) = 0;  // All members in step have applied the entries below it.
  Clock::time_point gathers_until_ GUARDED_BY(mutex_);
  std::optional<Clock::time_point> trial_began_ GUARDED_BY(mutex_);
  Clock::time_point next_trial_ GUARDED_BY(mutex_);
  std::uint64_t rounds_ GUARDED_BY(mutex_) = 0;
  std::stop_source round_stop_ GUARDED_BY(mutex_);

  // These are the same for all members, and come with the first.
  bool is_strict_ GUARDED_BY(mutex_) = false;
  std::unique_ptr<TableSession> session_ GUARDED_BY(mutex_);

  Scheduler scheduler_{1, 0};  // Its own thread, so that no number of busy lanes can starve it.
};

}  // namespace rowtide
