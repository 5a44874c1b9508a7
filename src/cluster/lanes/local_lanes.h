#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/lanes/assignment.h"
#include "cluster/lanes/claimed_lane.h"
#include "cluster/membership/cluster_session.h"
#include "engine/pipeline/saved_clock.h"

namespace rowtide::cluster {

// The lanes of one pipeline that run on this hub. Safe to call from several threads, of which one
// at a time calls follow().
class LocalLanes {
 public:
  struct Equipment {
    Entity entity;
    LaneContext context;
  };

  // Absent if the entity cannot run yet.
  using Equip =
      std::function<std::optional<Equipment>(const std::string& id, const LaneAssignment& duty)>;

  LocalLanes(ClusterSession& term, std::string pipeline, SavedClock& clock, Equip equip);

  // Ends the lanes that have no duty or have lost their claim, unless they are in use, and starts
  // those whose claim is free. To be called again until all run. Throws Error.
  void follow(const LaneAssignments& duties);

  // These never wait.
  // Null if it is not running with that duty. The lane is in use as long as the result lives.
  std::shared_ptr<ClaimedLane> use(const std::string& id, std::uint64_t duty) const;
  void tell(const std::string& id, WakeReason reason) const;
  // Tells the lanes whose stream `is_affected` accepts.
  void tell(WakeReason reason,
            const std::function<bool(const std::string& stream)>& is_affected) const;
  // With no holds.
  std::map<std::string, LaneReport> reports() const;
  std::optional<EntityStatus> status(const std::string& id) const;

 private:
  struct Hand {
    LaneAssignment duty;  // As far as the lane has been told.
    std::string stream;
    std::shared_ptr<ClaimedLane> lane;
  };

  void dismiss(const LaneAssignments& duties);
  void start(const std::string& id, const LaneAssignment& duty);
  static void pass_on(const LaneAssignment& duty, Hand& hand);

  ClusterSession& term_;
  const std::string pipeline_;
  SavedClock& clock_;
  const Equip equip_;

  mutable std::mutex mutex_;
  std::map<std::string, Hand> hands_;
};

}  // namespace rowtide::cluster
