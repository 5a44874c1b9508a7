#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "cluster/membership/lease.h"
#include "state/journal/journal.h"
#include "state/store/postgres/postgres_store.h"

namespace rowtide::cluster {

// Where a lane must go back to, because a hub may have written to its target too late.
struct Replay {
  std::optional<Offset> from;  // Absent if only a resync will do.
};

// Hands claims back to the store, and keeps those that it could not until it can. It outlives
// leases. Safe to call from several threads.
class Returns {
 public:
  struct Slip {
    std::string hub;
    std::string pipeline;
    std::string entity;
    std::optional<Replay> if_taken;  // Applies if another hub has had the claim meanwhile.
  };

  explicit Returns(Database& database) : database_(database) {}

  // Tries at once, unless `stop` has been triggered.
  void hand_in(Slip slip, Stop stop) noexcept;
  // Throws Error.
  void flush(Stop stop);

 private:
  Database& database_;
  std::mutex flushing_;
  std::mutex mutex_;
  std::deque<Slip> slips_;
};

// The sole right to lead a pipeline, or to run one of its lanes. Each taking raises the claim's
// epoch, and the store refuses writes that carry an older one. Safe to call from several threads.
class Claim {
 public:
  // Both return null while another hub has it. They borrow `lease` and `returns`.
  static std::unique_ptr<Claim> on_pipeline(Lease& lease, Returns& returns,
                                            const std::string& pipeline);
  // Also null once the lead has given the entity a later duty.
  static std::unique_ptr<Claim> on_lane(Lease& lease, Returns& returns, const std::string& pipeline,
                                        const std::string& entity, std::uint64_t duty);

  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

  const Lease& lease() const { return lease_; }
  Stamp stamp() const { return {slip_.entity, epoch_, lease_.lapsed()}; }
  // As far as this hub knows.
  bool holds() const { return lease_.is_valid() && !lease_.is_revoked(epoch_); }
  // Asks the store. Throws Error.
  void confirm() const;

  // Its last holder did not hand it back.
  bool was_seized() const { return was_seized_; }
  // That which an earlier holder has asked for.
  const std::optional<Replay>& replay() const { return replay_; }
  // Asks the same of the next holder, should there turn out to have been one already.
  void leave_replay(Replay replay) { slip_.if_taken = replay; }

 private:
  Claim(Lease& lease, Returns& returns, Returns::Slip slip, const postgres::Record& taken);

  static std::unique_ptr<Claim> take(Lease& lease, Returns& returns, const std::string& pipeline,
                                     const std::string& entity, std::uint64_t duty);

  Lease& lease_;
  Returns& returns_;
  Returns::Slip slip_;
  const std::uint64_t epoch_;
  const bool was_seized_;
  std::optional<Replay> replay_;
};

}  // namespace rowtide::cluster
