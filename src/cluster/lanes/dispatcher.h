#pragma once

#include <map>
#include <memory>
#include <set>
#include <thread>

#include "cluster/lanes/local_lanes.h"
#include "cluster/lanes/worker_client.h"

namespace rowtide::cluster {

// Places a pipeline's lanes on the hubs that have their shares, for the hub that leads it. A lane
// moves only when another hub has its share, when its hub is lost, or while a job needs it here.
class Dispatcher final : public Placement {
 public:
  // Revokes all lanes of earlier runs, so that the caller may read and change their records.
  // `store` writes under the pipeline's claim.
  Dispatcher(const std::shared_ptr<ClusterSession>& session, const std::string& pipeline,
             PostgresStore& store, SavedClock& clock, KafkaJournal& journal, Retention& retention,
             Capture& capture);
  ~Dispatcher() override { recall(); }

  std::unique_ptr<PlacedLane> place(Entity entity, EntityRecord record, const LaneContext& context,
                                    bool is_checked) override;
  void recall() override;
  void note_progress() override;
  bool may_replay() const override { return lease_.membership()->has_lost_member(); }

 private:
  class DispatchedLane;

  void run(Stop stop);
  // Gives each lane its hub, and returns the hubs that have any.
  std::set<std::string> assign(const Membership& membership) REQUIRES(table_.mutex);
  std::optional<LocalLanes::LaneSetup> prepare(const std::string& id);
  std::string answer_capture_request(const CaptureRequest& request, Stop stop);
  void remove(const std::string& id);
  // Waits a while for every live hub to have been sent the present plan.
  void await_plan(Lock& lock) REQUIRES(table_.mutex);

  LaneTable table_;
  Lease& lease_;
  PostgresStore& store_;
  Retention& retention_;
  LocalLanes local_lanes_;
  std::map<std::string, WorkerClient> clients_;  // By hub. Belongs to `thread_`.
  std::map<std::string, int> group_shares_ GUARDED_BY(table_.mutex);  // By target.
  bool is_recalled_ GUARDED_BY(table_.mutex) = false;
  std::shared_ptr<void> registration_;  // Of the handler for CaptureRequests.
  std::jthread thread_;
};

}  // namespace rowtide::cluster
