#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/cluster_state.h"
#include "hub/pipelines/supervisor.h"

namespace rowtide::cluster {

// Of a pipeline that is between two hubs.
Problem no_lead();

// Keeps a hub's supervisor in step with the cluster: it runs the pipelines whose share the hub has,
// and shows the others as their leads last described them. Safe to call from several threads.
class LeaderReconciler {
 public:
  LeaderReconciler(Database& database, hub::Hub& hub, supervisor::Supervisor& supervisor);

  // Takes the lead of pipelines and gives it up, as the shares now lie. Throws Error.
  void settle(const std::shared_ptr<ClusterSession>& term);
  void give_up_all();
  bool leads(const std::string& pipeline) const;

  // Tells the other hubs how those that it leads stand, or one of them. Both throw Error.
  void describe();
  void describe(const std::string& name);
  // Brings those that it only shows up to date. Throws Error.
  void look(const Membership& membership);

 private:
  using Pipeline = std::shared_ptr<supervisor::ManagedPipeline>;

  struct Shown {
    std::string spec;  // As it is stored.
    std::uint64_t version = 0;
    supervisor::ManagedPipeline::StatusSnapshot snapshot;
  };

  void take_lead(const std::shared_ptr<ClusterSession>& term, const std::string& name);
  void give_up(const std::vector<Pipeline>& pipelines);
  void show(const std::string& name, const std::string& spec, const Membership& membership);
  void fetch_snapshots();

  Database& database_;
  hub::Hub& hub_;
  supervisor::Supervisor& supervisor_;

  std::mutex mutex_;  // Held while a pipeline changes between run and shown.
  std::map<std::string, Shown> shown_;
  std::mutex describing_;
  std::map<std::string, std::size_t> described_;  // A hash of each.
};

}  // namespace rowtide::cluster
