#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "base/mutex.h"
#include "cluster/membership/lease.h"
#include "state/journal/journal.h"
#include "state/store/postgres/postgres_store.h"

namespace rowtide::cluster {

// Where a lane must go back to, because a hub may have written to its target too late.
struct Replay {
  std::optional<Offset> from;  // Absent if only a resync will do.
};

// Releases claims in the store. A release that fails stays queued for the next flush(), even one
// under a later lease. Safe to call from several threads.
class ClaimReleaser {
 public:
  struct Release {
    std::string hub;
    std::string pipeline;
    std::string entity;
    std::optional<Replay> if_taken;  // Applies if another hub has had the claim meanwhile.
  };

  explicit ClaimReleaser(Database& database) : database_(database) {}

  // Queues the release, and flushes unless `stop` has been triggered.
  void submit(Release release, Stop stop) noexcept;
  // Carries out the queued releases. Throws Error.
  void flush(Stop stop);

 private:
  Database& database_;
  Mutex flushing_;  // Guards no field: it makes calls of flush() take turns.
  Mutex mutex_;
  std::deque<Release> queue_ GUARDED_BY(mutex_);
};

// The sole right to lead a pipeline, or to run one of its lanes. Each taking raises the claim's
// epoch, and the store refuses writes that carry an older one. Safe to call from several threads.
class Claim {
 public:
  // Both return null while another hub has the claim. They borrow `lease` and `releaser`.
  static std::unique_ptr<Claim> on_pipeline(Lease& lease, ClaimReleaser& releaser,
                                            const std::string& pipeline);
  // Also null unless `assignment` is the number of the entity's latest LaneAssignment.
  static std::unique_ptr<Claim> on_lane(Lease& lease, ClaimReleaser& releaser,
                                        const std::string& pipeline, const std::string& entity,
                                        std::uint64_t assignment);

  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  const Lease& lease() const { return lease_; }
  Stamp stamp() const { return {release_.entity, epoch_, lease_.lapsed()}; }
  // Whether the claim was still this hub's at the last renewal of the lease.
  bool holds() const { return lease_.is_valid() && !lease_.is_revoked(epoch_); }
  // Asks the store, and throws Error "cluster.fenced" if the claim has been lost.
  void confirm() const;

  // Whether the last holder's lease ran out before it had released the claim.
  bool was_seized() const { return was_seized_; }
  // The replay that an earlier holder has asked for, if any.
  const std::optional<Replay>& replay() const { return replay_; }
  // Asks for a replay if, when the claim is released, another hub turns out to have taken it.
  void leave_replay(Replay replay) { release_.if_taken = replay; }

 private:
  Claim(Lease& lease, ClaimReleaser& releaser, ClaimReleaser::Release release,
        const postgres::Record& taken);

  static std::unique_ptr<Claim> take(Lease& lease, ClaimReleaser& releaser,
                                     const std::string& pipeline, const std::string& entity,
                                     std::uint64_t assignment);

  Lease& lease_;
  ClaimReleaser& releaser_;
  ClaimReleaser::Release release_;
  const std::uint64_t epoch_;
  const bool was_seized_;
  std::optional<Replay> replay_;
};

}  // namespace rowtide::cluster
