#pragma once

#include <map>
#include <memory>
#include <set>
#include <thread>

#include "cluster/lanes/link.h"
#include "cluster/lanes/local_lanes.h"

namespace rowtide::cluster {

// Places a pipeline's lanes on the hubs that have their shares, for the hub that leads it. A lane
// moves only when another hub has its share, when its hub is lost, or while a job needs it here.
class Dispatcher final : public Placement {
 public:
  // Revokes all lanes of earlier runs, so that the caller may read and change their records.
  // `store` writes under the pipeline's claim.
  Dispatcher(std::shared_ptr<ClusterSession> term, const std::string& pipeline,
             PostgresStore& store, SavedClock& clock, KafkaJournal& journal, Retention& retention,
             Capture& capture);
  ~Dispatcher() override { recall(); }

  std::unique_ptr<PlacedLane> place(Entity entity, EntityRecord record, const LaneContext& context,
                                    bool is_vouched_for) override;
  void recall() override;
  bool may_replay() const override { return term_->lease.membership()->has_lost_member(); }

 private:
  class Seated;

  void run(Stop stop);
  // Returns the hubs that have lanes.
  std::set<std::string> assign(const Membership& membership);
  std::optional<LocalLanes::Equipment> equip(const std::string& id);
  std::string answer_capture_request(const CaptureRequest& request, Stop stop);

  EntityStatus status(const std::string& id);
  void tell(const std::string& id, WakeReason reason);
  void warn(const std::string& id, const Problem& problem);
  std::shared_ptr<Lane> fetch(const std::string& id, Stop stop);
  void unseat(const std::string& id);
  void await_plan(std::unique_lock<std::mutex>& lock);

  const std::shared_ptr<ClusterSession> term_;
  const std::string here_;
  PostgresStore& store_;
  Retention& retention_;
  Seating seating_;
  const Link::Lead lead_;
  LocalLanes local_lanes_;
  std::map<std::string, Link> links_;  // Belongs to `thread_`.
  bool is_recalled_ = false;           // Under the seating's mutex.
  std::shared_ptr<void> line_;
  std::jthread thread_;
};

}  // namespace rowtide::cluster
