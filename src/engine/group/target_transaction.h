#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <vector>

#include "sdk/table_target.h"
#include "state/journal/cut.h"

namespace rowtide {

class JournalConsumer;

// How long a table's changes wait for a lock on the target. The wait holds a thread, and in a group
// all other tables, so it is brief and the lane tries again later.
inline constexpr std::chrono::milliseconds usual_lock_wait{1000};

// Applies the entries of some tables, up to one number, in one transaction of the target, and then
// saves their checkpoints in one step. It borrows the session and the tables. One thread.
//
// Where foreign keys are in force, it truncates children before their parents, puts parents before
// their children, and last of all deletes children before their parents.
class TargetTransaction {
 public:
  // Adds to `tables` all others of the group that have entries below `until`. Returns false if it
  // cannot, and then the transaction ends where it was to.
  using Widen = std::function<bool(std::vector<JournalConsumer*>& tables, Cut until, Stop)>;

  // Without `widen`, the tables answer to no others. For `may_park`, see TransactionPart::finish().
  TargetTransaction(TableSession& session, std::vector<JournalConsumer*> tables, Widen widen = {},
                    bool may_park = true);

  // Returns whether there was anything to commit. If it throws, no checkpoint has moved.
  bool run(Cut until, Stop stop);

  // How far it went, which may be further than it was asked to.
  Cut end() const { return end_; }

  // After a failure: the table at fault, or null if the commit failed.
  const JournalConsumer* culprit() const { return culprit_; }
  // After a failure: whether the target may still hold this table's writes, or their locks.
  bool needs_fence(const JournalConsumer& table) const;

 private:
  bool write_all(Stop stop);
  void make_postponed_writes(Stop stop);
  void outrun_doubts(Stop stop);
  void commit(Stop stop);
  void roll_back(bool is_session_sound, Stop stop);

  // Calls `work` for each table, noting which one is in hand. Returns whether any call gave true.
  bool for_each(const auto& tables, const auto& work);

  TableSession& session_;
  std::vector<JournalConsumer*> tables_;
  const Widen widen_;
  const bool may_park_;
  Cut end_ = 0;
  const JournalConsumer* culprit_ = nullptr;
  std::set<const JournalConsumer*> in_doubt_;
};

}  // namespace rowtide
