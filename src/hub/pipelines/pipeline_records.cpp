#include "hub/pipelines/pipeline_records.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/log.h"
#include "hub/alerts/alarms.h"
#include "hub/pipelines/running_entities.h"

namespace rowtide::supervisor {
namespace {

// The entities of which a job's earlier findings no longer hold: those that are removed, mapped
// otherwise, started or begun anew. A pause or another speed changes nothing on the target.
std::set<EntityKey> redefined_entities(const Draft& before, const Draft& after) {
  std::map<EntityKey, const Entity*> remaining;
  for (const Entity& entity : after.entities()) remaining[entity.key()] = &entity;
  std::set<EntityKey> keys;
  for (const Entity& was : before.entities()) {
    const Entity* now = remaining[was.key()];
    if (now == nullptr || was.desired.restart != now->desired.restart ||
        (was.is_held() && !now->is_held()) ||
        fingerprint(before.config(), was) != fingerprint(after.config(), *now)) {
      keys.insert(was.key());
    }
  }
  return keys;
}

// No alarm tells of these failures. A schedule tells of its own job's.
bool is_worth_telling(const Job& job) {
  return job.state == Job::State::failed && job.schedule.empty() &&
         (job.kind == "copy" || job.kind == "retry" || job.kind == "repair");
}

hub::Notification failure_notice(const std::string& pipeline, const Job& job) {
  const Problem& first = job.problems.front();
  hub::Notification notice{
      .kind = hub::Notification::Kind::error,
      .pipeline = pipeline,
      .problem = {.code = "job.failed",
                  .summary = fmt::format("A {} failed. {}", job.kind, first.summary),
                  .cause = first.cause,
                  .fix = first.fix}};
  for (const EntityName& name : names_at_fault(job)) {
    notice.entities.push_back(name.first + " -> " + name.second);
  }
  return notice;
}

}  // namespace

PipelineRecords::PipelineRecords(std::string pipeline, PipelineView& view, hub::Hub& hub)
    : pipeline_(std::move(pipeline)),
      view_(view),
      hub_(hub),
      history_(*hub.store, pipeline_),
      jobs_(*hub.store, pipeline_, std::bind_front(&PipelineRecords::on_job_end, this)) {}

void PipelineRecords::resume() {
  if (is_resumed_) return;
  jobs_.resume();
  history_.resume();
  is_resumed_ = true;
  std::map<EntityKey, Problem> failed;
  for (const Job& job : jobs_.all()) failed.merge(failed_copies(job));
  view_.update([&](PipelineView::Local& local) { local.failed_copies = std::move(failed); });
}

void PipelineRecords::forget() {
  history_.forget();
  jobs_.forget();
}

void PipelineRecords::disown_namesake() {
  forget();
  hub_.notifications.set_aside(pipeline_);
  hub::forget_alarms(*hub_.store, pipeline_);
}

void PipelineRecords::observe(const Metrics& metrics) {
  history_.add({hub::now(), metrics.per_second(), metrics.lag(), metrics.whole.journal_bytes,
                metrics.whole.slot_bytes});
  outdate_rewritten(metrics);
}

// A lane may also copy or alter its table unasked, as after a gap or a schema change.
void PipelineRecords::outdate_rewritten(const Metrics& metrics) {
  std::set<EntityKey> rewritten;
  Lock lock(mutex_);
  for (const EntityMetrics& one : metrics.entities) {
    const EntityKey key{one.status.table, one.status.target};
    const std::uint64_t count = one.status.rows_copied + one.status.schema_changes;
    if (count > rewrites_[key]) rewritten.insert(key);
    rewrites_[key] = std::max(rewrites_[key], count);
  }
  lock.unlock();
  if (!rewritten.empty()) jobs_.outdate(rewritten);
}

void PipelineRecords::outdate(const std::set<EntityKey>& keys) {
  jobs_.outdate(keys);
  view_.update([&](PipelineView::Local& local) {
    for (const EntityKey& key : keys) local.failed_copies.erase(key);
  });
}

void PipelineRecords::outdate(const Draft& before, const Draft& after) {
  outdate(redefined_entities(before, after));
}

void PipelineRecords::on_job_end(const Job& job) {
  // What was copied up to now is covered by this job, and must outdate only earlier ones.
  outdate_rewritten(view_.metrics());
  view_.update([&](PipelineView::Local& local) { local.failed_copies.merge(failed_copies(job)); });
  if (!is_worth_telling(job)) return;
  try {
    hub_.notifications.post(failure_notice(pipeline_, job));
  } catch (const Error& error) {
    log::error(pipeline_, error.problem());
  }
}

}  // namespace rowtide::supervisor
