#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/lanes/assignment.h"
#include "cluster/membership/cluster_session.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::cluster {

// Runs the lanes that other hubs' pipelines have on this one, as their leads brief it, until it is
// destroyed. Safe to call from several threads.
class RemoteWorkers {
 public:
  RemoteWorkers(ClusterSession& term, hub::Hub& hub, const supervisor::Supervisor& supervisor);
  ~RemoteWorkers();
  RemoteWorkers(const RemoteWorkers&) = delete;
  RemoteWorkers& operator=(const RemoteWorkers&) = delete;

  // Ends the lanes whose lead is lost, has fallen silent, or no longer leads.
  void drop_orphans();

 private:
  class RemoteWorker;

  AssignmentReply take(const Assignment& assignment);

  ClusterSession& term_;
  hub::Hub& hub_;
  const supervisor::Supervisor& supervisor_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<RemoteWorker>> workers_;  // By pipeline.
  std::shared_ptr<void> line_;
};

}  // namespace rowtide::cluster
