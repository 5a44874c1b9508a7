#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/mutex.h"
#include "hub/metrics/pipeline_report.h"
#include "hub/pipelines/managed_pipeline.h"

namespace rowtide::supervisor {

// Runs a hub's pipelines, until it is destroyed. Safe to call from several threads.
class Supervisor {
 public:
  static constexpr std::size_t most_pipelines = 256;

  // Brings a spec that an earlier release has saved up to date.
  using Upgrade = std::function<void(PipelineSpec&)>;

  // `context` has the hub's own environment.
  Supervisor(hub::Hub& hub, LoadContext context, Upgrade upgrade = {});

  PipelineSpec open(const hub::SavedPipeline& saved) const;
  // Runs all saved pipelines, as a hub on its own does.
  void resume_all();
  // For a cluster, which decides what this hub runs and what it only shows. `prepare` gets the
  // pipeline before it takes the place of any other of its name.
  std::shared_ptr<ManagedPipeline> put(PipelineSpec spec,
                                       const std::function<void(ManagedPipeline&)>& prepare);
  void forget(const std::shared_ptr<ManagedPipeline>& pipeline);

  LoadPolicy policy() const;
  // Sorted by name.
  std::vector<std::shared_ptr<ManagedPipeline>> all() const;
  // Null if there is none.
  std::shared_ptr<ManagedPipeline> find(const std::string& name) const;
  // Throws hub::NotFound.
  std::shared_ptr<ManagedPipeline> at(const std::string& name) const;

  // Whether create() is at work on a pipeline of this name.
  bool is_making(const std::string& name) const;
  // Throws hub::Conflict if the name is taken.
  std::shared_ptr<ManagedPipeline> create(const std::string& name, Replacement first, Stop stop);
  Released remove(const std::string& name, Force force, Stop stop);

  std::vector<hub::PipelineReport> reports() const;

 private:
  void reserve(const std::string& name);
  void tick_until(Stop stop);
  void save_histories_until(Stop stop);
  void follow_allowances(Stop stop);

  hub::Hub& hub_;
  const LoadContext context_;
  const Upgrade upgrade_;
  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<ManagedPipeline>> pipelines_ GUARDED_BY(mutex_);
  std::set<std::string> reserved_ GUARDED_BY(mutex_);  // Of pipelines that are being made.
  std::jthread history_saver_;
  std::jthread ticker_;
  std::jthread allowance_watcher_;
};

}  // namespace rowtide::supervisor
