#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "cluster/cluster_state.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::cluster {

// The problem of a pipeline that no hub leads at the moment.
Problem no_lead();

// Keeps a hub's supervisor in step with the cluster: it runs the pipelines whose share the hub has,
// and shows the others as their leads last described them. Safe to call from several threads.
class LeaderReconciler {
 public:
  LeaderReconciler(Database& database, hub::Hub& hub, supervisor::Supervisor& supervisor);

  // Takes or gives up the lead of each pipeline, by which hub owns its share. Throws Error.
  void settle(const std::shared_ptr<ClusterSession>& session);
  void give_up_all();
  bool leads(const std::string& pipeline) const;

  // Stores a status snapshot of each pipeline that this hub leads, or of one, for the other hubs.
  // Both throw Error.
  void describe();
  void describe(const std::string& name);
  // Updates the specs and snapshots of the pipelines that other hubs lead. Throws Error.
  void look(const Membership& membership);

 private:
  using Pipeline = std::shared_ptr<supervisor::ManagedPipeline>;

  // A pipeline that another hub leads.
  struct Shown {
    std::string spec;  // As it is stored.
    std::uint64_t version = 0;
    supervisor::StatusSnapshot snapshot;
  };

  void take_lead(const std::shared_ptr<ClusterSession>& session, const std::string& name);
  void give_up(const std::vector<Pipeline>& pipelines);
  void show(const std::string& name, const std::string& spec, const Membership& membership)
      REQUIRES(mutex_);
  void fetch_snapshots() REQUIRES(mutex_);

  Database& database_;
  hub::Hub& hub_;
  supervisor::Supervisor& supervisor_;

  Mutex mutex_;  // Also held while a pipeline changes from shown to led, or back.
  std::map<std::string, Shown> shown_ GUARDED_BY(mutex_);
  Mutex describing_;
  std::map<std::string, std::size_t> described_ GUARDED_BY(describing_);  // Snapshots' hashes.
};

}  // namespace rowtide::cluster
