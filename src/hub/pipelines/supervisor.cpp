#include "hub/pipelines/supervisor.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "api/server/route.h"
#include "base/log.h"

namespace rowtide::supervisor {

Supervisor::Supervisor(hub::Hub& hub, LoadContext context)
    : hub_(hub), context_(std::move(context)) {
  ticker_ = std::jthread([this](Stop stop) { tick_until(stop); });
  allowance_watcher_ = std::jthread([this](Stop stop) { follow_allowances(stop); });
}

void Supervisor::resume_all() {
  for (const hub::SavedPipeline& saved : hub_.pipelines.all()) {
    put(spec_of(saved), [](ManagedPipeline& pipeline) { pipeline.resume({}); });
  }
}

std::shared_ptr<ManagedPipeline> Supervisor::put(
    PipelineSpec spec, const std::function<void(ManagedPipeline&)>& prepare) {
  auto pipeline = std::make_shared<ManagedPipeline>(std::move(spec), hub_, context_);
  prepare(*pipeline);
  std::shared_ptr<ManagedPipeline> replaced;  // Destroyed once the lock is free.
  const std::lock_guard lock(mutex_);
  replaced = std::exchange(pipelines_[pipeline->name()], pipeline);
  return pipeline;
}

void Supervisor::forget(const std::shared_ptr<ManagedPipeline>& pipeline) {
  const std::lock_guard lock(mutex_);
  std::erase_if(pipelines_, [&](const auto& entry) { return entry.second == pipeline; });
}

LoadPolicy Supervisor::policy() const { return {context_, hub::load_allowances(*hub_.store)}; }

std::vector<std::shared_ptr<ManagedPipeline>> Supervisor::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<ManagedPipeline>> pipelines;
  for (const auto& [name, pipeline] : pipelines_) pipelines.push_back(pipeline);
  return pipelines;
}

std::shared_ptr<ManagedPipeline> Supervisor::find(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return pipelines_.contains(name) ? pipelines_.at(name) : nullptr;
}

std::shared_ptr<ManagedPipeline> Supervisor::at(const std::string& name) const {
  if (auto pipeline = find(name)) return pipeline;
  throw hub::not_found("pipeline", name);
}

bool Supervisor::is_making(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return reserved_.contains(name);
}

void Supervisor::reserve(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (pipelines_.size() + reserved_.size() >= most_pipelines) {
    throw http::Refusal(409,
                        {.code = "pipeline.too_many",
                         .summary = fmt::format("A hub runs {} pipelines at most.", most_pipelines),
                         .fix = "Delete one, or add the tables to one that exists."});
  }
  if (pipelines_.contains(name) || !reserved_.insert(name).second) {
    throw hub::already_exists("pipeline", name);
  }
}

std::shared_ptr<ManagedPipeline> Supervisor::create(const std::string& name,
                                                    ManagedPipeline::Replacement first, Stop stop) {
  reserve(name);
  auto pipeline = std::shared_ptr<ManagedPipeline>();
  // Once it is saved it belongs to the hub, whatever fails afterwards.
  const absl::Cleanup settle = [&] {
    const std::lock_guard lock(mutex_);
    reserved_.erase(name);
    if (pipeline && pipeline->spec()->revision > 0) pipelines_[name] = pipeline;
  };
  pipeline = std::make_shared<ManagedPipeline>(PipelineSpec{.name = name}, hub_, context_);
  pipeline->replace(std::move(first), stop);
  return std::shared_ptr(pipeline);  // A copy, since `settle` has yet to run.
}

Released Supervisor::remove(const std::string& name, ManagedPipeline::Force force, Stop stop) {
  const std::shared_ptr<ManagedPipeline> pipeline = at(name);
  Released released = pipeline->remove(force, stop);
  forget(pipeline);
  return released;
}

std::vector<hub::PipelineReport> Supervisor::reports() const {
  std::vector<hub::PipelineReport> reports;
  for (const auto& pipeline : all()) {
    Metrics metrics = pipeline->metrics();
    hub::PipelineReport& report =
        reports.emplace_back(hub::PipelineReport{.name = pipeline->name(),
                                                 .labels = pipeline->labels(),
                                                 .problem = metrics.whole.problem,
                                                 .journal_bytes = metrics.whole.journal_bytes,
                                                 .journal_limit = metrics.whole.journal_limit,
                                                 .slot_bytes = metrics.whole.slot_bytes});
    for (EntityMetrics& one : metrics.entities) report.entities.push_back(std::move(one.status));
  }
  return reports;
}

void Supervisor::tick_until(Stop stop) {
  while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
    for (const auto& pipeline : all()) {
      pipeline->scheduler().tick(hub::now());
      pipeline->tick();
    }
  }
}

// What an admin grants or withdraws holds for the pipelines that are running, too.
void Supervisor::follow_allowances(Stop stop) {
  while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
    try {
      const hub::Allowances allowances = hub::load_allowances(*hub_.store);
      for (const auto& pipeline : all()) pipeline->reconsider(allowances, stop);
    } catch (const std::exception& failure) {
      log::debug("hub", failure.what());
    }
  }
}

}  // namespace rowtide::supervisor
