#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "cluster/lanes/assignment.h"
#include "cluster/membership/cluster_session.h"
#include "engine/lane/lane.h"
#include "engine/pipeline/saved_clock.h"

namespace rowtide::cluster {

// A lane that runs under a claim, and releases the claim when it ends.
//
// The store can refuse a late checkpoint, but a target cannot always refuse a late write. So a lane
// that may have worked after its lease ran out asks the next holder to replay from its checkpoint.
class ClaimedLane {
 public:
  // Resumes from the saved record. The lane writes through a store that is fenced by `claim`, not
  // through `context.store`. It sleeps until the first Lane::tell().
  ClaimedLane(std::unique_ptr<Claim> claim, const std::string& pipeline, const Entity& entity,
              const LaneContext& context, bool is_checked);
  ~ClaimedLane();
  ClaimedLane(const ClaimedLane&) = delete;
  ClaimedLane& operator=(const ClaimedLane&) = delete;

  bool holds_claim() const { return claim_->holds(); }
  Lane& lane() const;
  Group& group() const { return group_; }
  EntityStatus status() const;

 private:
  class LeasePermit;

  EntityRecord saved_record(const Entity& entity);

  const std::unique_ptr<Claim> claim_;
  PostgresStore store_;
  const std::unique_ptr<LeasePermit> permit_;
  Group& group_;
  const std::unique_ptr<Lane> lane_;
};

// The lanes of one pipeline that run on this hub. Safe to call from several threads, of which one
// at a time calls follow().
class LocalLanes {
 public:
  struct LaneSetup {
    Entity entity;
    LaneContext context;
  };

  // Returns what a lane is made from, or nothing if the entity cannot run yet.
  using Prepare = std::function<std::optional<LaneSetup>(const std::string& id,
                                                         const LaneAssignment& assignment)>;

  LocalLanes(ClusterSession& session, std::string pipeline, SavedClock& clock, Prepare prepare);

  // Ends the lanes that are not assigned or have lost their claim, unless they are in use. Starts
  // the assigned lanes whose claim is free. Call it again until all of them run. Throws Error.
  void follow(const LaneAssignments& assignments);

  // The methods below never wait.
  // Null unless the lane runs under that assignment. The lane is in use while the result lives.
  std::shared_ptr<ClaimedLane> use(const std::string& id, std::uint64_t assignment) const;
  void tell(const std::string& id, WakeReason reason) const;
  // Tells the lanes whose stream `is_affected` accepts.
  void tell(WakeReason reason,
            const std::function<bool(const std::string& stream)>& is_affected) const;
  // Leaves LaneReport::hold empty.
  std::map<std::string, LaneReport> reports() const;
  std::optional<EntityStatus> status(const std::string& id) const;

 private:
  struct Running {
    LaneAssignment assignment;  // The version that the lane has been told of.
    std::string stream;
    std::shared_ptr<ClaimedLane> lane;
  };

  std::vector<Group::Pause> end_unassigned(const LaneAssignments& assignments);
  bool start(const std::string& id, const LaneAssignment& assignment, const LaneSetup& setup);
  static void pass_on(const LaneAssignment& assignment, Running& running);

  ClusterSession& session_;
  const std::string pipeline_;
  SavedClock& clock_;
  const Prepare prepare_;
  std::vector<Group::Pause> pauses_;  // For the lanes that follow() could not start.

  mutable Mutex mutex_;
  std::map<std::string, Running> running_ GUARDED_BY(mutex_);
};

}  // namespace rowtide::cluster
