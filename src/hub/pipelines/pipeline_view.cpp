#include "hub/pipelines/pipeline_view.h"

#include <utility>

namespace rowtide::supervisor {

void PipelineView::observe() {
  const Runner* runner = local_.runner;
  const bool is_complete =
      runner != nullptr && runner->pipeline() != nullptr && !local_.is_revising;
  PipelineStatus status =
      runner != nullptr ? runner->status() : PipelineStatus{.problem = local_.load_problem};
  // The runner shows an entity as on hold while a job copies it, so the job's status replaces that.
  for (const auto& [copy, number] : local_.copies) {
    std::map<EntityKey, EntityStatus> copying;
    for (EntityStatus& one : copy->statuses()) copying[{one.table, one.target}] = std::move(one);
    std::erase_if(status.entities, [&](const EntityStatus& held) {
      return copying.contains({held.table, held.target});
    });
    for (auto& [key, one] : copying) {
      if (one.reason == Hold::added) one.reason = Hold::starting;
      one.lane = number;
      status.entities.push_back(std::move(one));
    }
  }
  local_.tracker.observe(std::move(status), is_complete);
}

Metrics PipelineView::metrics() {
  const Lock lock(mutex_);
  if (remote_) return remote_->metrics;
  observe();
  return local_.tracker.metrics();
}

std::map<std::string, std::string> PipelineView::labels() const {
  const Lock lock(mutex_);
  return remote_ ? remote_->labels : local_.labels;
}

std::vector<Job> PipelineView::recent_jobs() const {
  const Lock lock(mutex_);
  return remote_ ? remote_->jobs : local_.jobs->all();
}

std::deque<HistorySample> PipelineView::history() const {
  const Lock lock(mutex_);
  return history_;
}

std::set<TableName> PipelineView::tables() {
  std::set<TableName> found;
  update([&](const Local& local) {
    for (const EntityKey& key : local.tracker.keys()) found.insert(key.table);
  });
  return found;
}

void PipelineView::update(const std::function<void(Local&)>& change) {
  const Lock lock(mutex_);
  observe();
  change(local_);
}

void PipelineView::show(StatusSnapshot snapshot) {
  const Lock lock(mutex_);
  remote_ = std::move(snapshot);
}

void PipelineView::tick() {
  constexpr std::chrono::seconds sample_interval{5};
  constexpr std::chrono::hours history_length{1};
  const Lock lock(mutex_);
  observe();
  const auto now = MetricsTracker::Clock::now();
  local_.tracker.tick(now);
  if (now - sampled_at_ < sample_interval) return;
  sampled_at_ = now;
  const Metrics all = local_.tracker.metrics();
  history_.push_back(
      {hub::now(), all.per_second(), all.lag(), all.whole.journal_bytes, all.whole.slot_bytes});
  if (std::cmp_greater(history_.size(), history_length / sample_interval)) history_.pop_front();
}

}  // namespace rowtide::supervisor
