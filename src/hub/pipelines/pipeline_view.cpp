#include "hub/pipelines/pipeline_view.h"

#include <utility>

#include "engine/safety/approval.h"

namespace rowtide::supervisor {
namespace {

constexpr std::chrono::seconds snapshot_lifetime{10};

// The entity is on hold again, but must not pass for one that has yet to start. A copy that asked
// for approval shows its question instead.
void show_failed_copy(EntityStatus& entity, const Problem& reason) {
  if (entity.state != EntityStatus::State::hold || is_approval_problem(reason)) return;
  entity.state = EntityStatus::State::error;
  entity.problem = Problem{.code = "copy.failed",
                           .summary = "Its copy did not finish. " + reason.summary,
                           .cause = reason.cause,
                           .fix = reason.fix};
}

}  // namespace

void PipelineView::observe() {
  const Runner* runner = local_.runner;
  const bool is_complete =
      runner != nullptr && runner->pipeline() != nullptr && !local_.is_revising;
  PipelineStatus status =
      runner != nullptr ? runner->status() : PipelineStatus{.problem = local_.load_problem};
  for (EntityStatus& entity : status.entities) {
    const auto failure = local_.failed_copies.find({entity.table, entity.target});
    if (failure != local_.failed_copies.end()) show_failed_copy(entity, failure->second);
  }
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
  if (remote_) {
    Metrics reported = remote_->metrics;
    if (std::chrono::steady_clock::now() - shown_at_ > snapshot_lifetime) {
      reported.mark_outdated(
          {.code = "cluster.status_outdated",
           .summary = "This hub cannot tell how the pipeline stands.",
           .cause = "It has lost touch with the cluster's store.",
           .fix = "Ask another hub, and check that this one can reach the store.",
           .retry = Retry::with_backoff});
    }
    return reported;
  }
  observe();
  return local_.tracker.metrics();
}

std::map<std::string, std::string> PipelineView::labels() const {
  const Lock lock(mutex_);
  return remote_ ? remote_->labels : local_.labels;
}

std::vector<Job> PipelineView::recent_jobs() const {
  const Lock lock(mutex_);
  return remote_ ? remote_->jobs : local_.jobs->recent();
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
  shown_at_ = std::chrono::steady_clock::now();
}

std::optional<Metrics> PipelineView::tick() {
  const Lock lock(mutex_);
  if (remote_) return std::nullopt;
  observe();
  local_.tracker.tick(MetricsTracker::Clock::now());
  return local_.tracker.metrics();
}

}  // namespace rowtide::supervisor
