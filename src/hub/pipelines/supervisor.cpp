#include "hub/pipelines/supervisor.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "base/log.h"
#include "hub/errors.h"
#include "hub/pipelines/namesakes.h"

namespace rowtide::supervisor {

Supervisor::Supervisor(hub::Hub& hub, LoadContext context, Upgrade upgrade)
    : hub_(hub), context_(std::move(context)), upgrade_(std::move(upgrade)) {
  ticker_ = std::jthread([this](Stop stop) { tick_until(stop); });
  history_saver_ = std::jthread([this](Stop stop) { save_histories_until(stop); });
  allowance_watcher_ = std::jthread([this](Stop stop) { follow_allowances(stop); });
}

PipelineSpec Supervisor::open(const hub::SavedPipeline& saved) const {
  PipelineSpec spec = spec_of(saved);
  if (upgrade_) upgrade_(spec);
  return spec;
}

void Supervisor::resume_all() {
  for (const hub::SavedPipeline& saved : hub_.pipelines.all()) {
    put(open(saved), [](ManagedPipeline& pipeline) { pipeline.host.restart({}); });
  }
}

std::shared_ptr<ManagedPipeline> Supervisor::put(
    PipelineSpec spec, const std::function<void(ManagedPipeline&)>& prepare) {
  auto pipeline = std::make_shared<ManagedPipeline>(std::move(spec), hub_, context_);
  prepare(*pipeline);
  std::shared_ptr<ManagedPipeline> replaced;  // Destroyed once the lock is free.
  const Lock lock(mutex_);
  replaced = std::exchange(pipelines_[pipeline->stored.name()], pipeline);
  return pipeline;
}

void Supervisor::forget(const std::shared_ptr<ManagedPipeline>& pipeline) {
  const Lock lock(mutex_);
  std::erase_if(pipelines_, [&](const auto& entry) { return entry.second == pipeline; });
}

LoadPolicy Supervisor::policy() const { return {context_, hub::load_allowances(*hub_.store)}; }

std::vector<std::shared_ptr<ManagedPipeline>> Supervisor::all() const {
  const Lock lock(mutex_);
  std::vector<std::shared_ptr<ManagedPipeline>> pipelines;
  for (const auto& [name, pipeline] : pipelines_) pipelines.push_back(pipeline);
  return pipelines;
}

std::shared_ptr<ManagedPipeline> Supervisor::find(const std::string& name) const {
  const Lock lock(mutex_);
  return pipelines_.contains(name) ? pipelines_.at(name) : nullptr;
}

std::shared_ptr<ManagedPipeline> Supervisor::at(const std::string& name) const {
  if (auto pipeline = find(name)) return pipeline;
  throw hub::not_found("pipeline", name);
}

bool Supervisor::is_making(const std::string& name) const {
  const Lock lock(mutex_);
  return reserved_.contains(name);
}

void Supervisor::reserve(const std::string& name) {
  const Lock lock(mutex_);
  if (pipelines_.size() + reserved_.size() >= most_pipelines) {
    throw hub::Conflict({.code = "pipeline.too_many",
                         .summary = fmt::format("A hub runs {} pipelines at most.", most_pipelines),
                         .fix = "Delete one, or add the tables to one that exists."});
  }
  for (const std::string& other : reserved_) require_distinct_names(name, other);
  if (pipelines_.contains(name) || !reserved_.insert(name).second) {
    throw hub::already_exists("pipeline", name);
  }
}

std::shared_ptr<ManagedPipeline> Supervisor::create(const std::string& name, Replacement first,
                                                    Stop stop) {
  reserve(name);
  auto pipeline = std::shared_ptr<ManagedPipeline>();
  // Once it is saved it belongs to the hub, whatever fails afterwards.
  const absl::Cleanup settle = [&] {
    const Lock lock(mutex_);
    reserved_.erase(name);
    if (pipeline && pipeline->stored.spec()->revision > 0) pipelines_[name] = pipeline;
  };
  pipeline = std::make_shared<ManagedPipeline>(PipelineSpec{.name = name}, hub_, context_);
  pipeline->editor.replace(std::move(first), stop);
  return std::shared_ptr(pipeline);  // A copy, since `settle` has yet to run.
}

Released Supervisor::remove(const std::string& name, Force force, Stop stop) {
  const std::shared_ptr<ManagedPipeline> pipeline = at(name);
  Released released = pipeline->editor.remove(force, stop);
  forget(pipeline);
  return released;
}

std::vector<hub::PipelineReport> Supervisor::reports() const {
  std::vector<hub::PipelineReport> reports;
  for (const auto& pipeline : all()) {
    reports.push_back(
        hub::report_of(pipeline->stored.name(), pipeline->view.labels(), pipeline->view.metrics()));
  }
  return reports;
}

void Supervisor::tick_until(Stop stop) {
  while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
    for (const auto& pipeline : all()) pipeline->host.tick();
  }
}

// One transaction serves all pipelines. The last comes as the hub stops.
void Supervisor::save_histories_until(Stop stop) {
  for (bool goes_on = true; goes_on;) {
    goes_on = sleep_unless_stopped(std::chrono::seconds(5), stop);
    std::vector<std::shared_ptr<ManagedPipeline>> unsaved = all();
    std::erase_if(unsaved, [](const auto& one) { return !one->host.history().has_unsaved(); });
    if (unsaved.empty()) continue;
    try {
      hub_.store->transaction([&] {
        for (const auto& pipeline : unsaved) pipeline->host.history().save();
      });
    } catch (const std::exception& failure) {
      log::debug("hub", failure.what());
    }
  }
}

// What an admin grants or withdraws holds for the pipelines that are running, too.
void Supervisor::follow_allowances(Stop stop) {
  while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
    try {
      const hub::Allowances allowances = hub::load_allowances(*hub_.store);
      for (const auto& pipeline : all()) pipeline->host.reconsider(allowances, stop);
    } catch (const std::exception& failure) {
      log::debug("hub", failure.what());
    }
  }
}

}  // namespace rowtide::supervisor
