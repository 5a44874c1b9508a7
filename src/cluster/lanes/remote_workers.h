#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "cluster/lanes/assignment.h"
#include "cluster/membership/cluster_session.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::cluster {

// Runs the lanes that other hubs' pipelines have on this one, as their leads assign them, until it
// is destroyed. Safe to call from several threads.
class RemoteWorkers {
 public:
  RemoteWorkers(ClusterSession& session, hub::Hub& hub, const supervisor::Supervisor& supervisor);
  ~RemoteWorkers();
  RemoteWorkers(const RemoteWorkers&) = delete;
  RemoteWorkers& operator=(const RemoteWorkers&) = delete;

  // Ends the lanes whose lead is lost, has fallen silent, or no longer leads.
  void drop_orphans();

 private:
  class RemoteWorker;

  AssignmentReply take(const Assignment& assignment);

  ClusterSession& session_;
  hub::Hub& hub_;
  const supervisor::Supervisor& supervisor_;
  Mutex mutex_;
  std::map<std::string, std::shared_ptr<RemoteWorker>> workers_ GUARDED_BY(mutex_);  // By pipeline.
  std::shared_ptr<void> service_;
};

}  // namespace rowtide::cluster
