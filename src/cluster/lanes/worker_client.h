#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "base/mutex.h"
#include "cluster/lanes/assignment.h"
#include "cluster/membership/cluster_session.h"
#include "engine/entity.h"
#include "engine/lane/lane_context.h"
#include "state/journal/kafka/kafka_journal.h"

namespace rowtide::cluster {

// The lead's view of one run of a pipeline: which hub should run each lane, and what each lane last
// reported. The Dispatcher shares it with its WorkerClients.
struct LaneTable {
  struct Entry {
    void show_starting() {
      status.state = EntityStatus::State::hold;
      status.reason = Hold::starting;
      status.problem.reset();
    }

    Entity entity;
    LaneContext context;
    int share = 0;
    LaneAssignment assignment;
    std::string hub;  // Empty until the lane has been woken.
    bool is_woken = false;
    int fetchers = 0;  // The number of jobs that need the lane on the lead.
    EntityStatus status;
    std::optional<Offset> reported_hold;
  };

  LaneAssignments assignments_of(const std::string& hub) const REQUIRES(mutex);

  const std::shared_ptr<ClusterSession> session;
  const std::string pipeline;
  const std::uint64_t run = 0;  // See Assignment::run.
  KafkaJournal& journal;
  Capture& capture;

  Mutex mutex;
  ConditionVariable changed;
  std::map<std::string, Entry> lanes GUARDED_BY(mutex);  // By the entity's id.
  std::uint64_t plan GUARDED_BY(mutex) = 0;  // Rises when any hub's lanes may have changed.
  std::uint64_t news GUARDED_BY(mutex) = 0;  // Rises when capture has made progress.
  // By hub, the last plan that it was sent, whether the call succeeded or failed.
  std::map<std::string, std::uint64_t> followed GUARDED_BY(mutex);
};

// Sends one other hub its Assignments for a pipeline, and records the reports in the replies, until
// it is destroyed. Each has a thread of its own, so a hub that is silent holds up no other.
class WorkerClient {
 public:
  WorkerClient(LaneTable& table, std::string hub);

 private:
  using Clock = std::chrono::steady_clock;

  void run(Stop stop);
  void send_assignment(Stop stop);
  void take_reports(const AssignmentReply& answer, const std::map<std::string, Offset>& ends);
  void show(const Problem& problem);

  LaneTable& table_;
  const std::string hub_;
  // What the hub has been sent so far. Only `thread_` uses these.
  bool has_sent_whole_ = false;
  std::uint64_t plan_ = 0;
  std::uint64_t news_ = 0;
  std::uint64_t serial_ = 0;
  Clock::time_point reports_due_;
  std::jthread thread_;
};

}  // namespace rowtide::cluster
