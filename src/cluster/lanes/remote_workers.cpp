#include "cluster/lanes/remote_workers.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/mutex.h"
#include "cluster/lanes/local_lanes.h"
#include "cluster/lanes/remote_capture.h"
#include "cluster/rpc/wire.h"
#include "engine/rules/rule_keeper.h"
#include "hub/errors.h"

namespace rowtide::cluster {
namespace {

constexpr std::chrono::seconds longest_silence{15};
// A hub that has only just taken the lead may take this long to show in every hub's membership.
constexpr std::chrono::seconds time_to_be_known{1};

}  // namespace

// The lanes that this hub runs for one run of a pipeline that another hub leads.
class RemoteWorkers::RemoteWorker {
 public:
  using Clock = std::chrono::steady_clock;

  RemoteWorker(RemoteWorkers& all, const Assignment& first)
      : all_(all),
        pipeline_(first.pipeline),
        run_(first.run),
        lead_(first.lead),
        store_(all.session_.lease.database(), pipeline_, []() -> Stamp { throw Error(fenced()); }),
        clock_(store_),
        loaded_(load_draft().loaded()),
        systems_(loaded_->config, &clock_),
        capture_(all.session_, first, ending_.get_token()),
        resources_(resources_for(loaded_->config)),
        local_lanes_(all.session_, pipeline_, clock_,
                     std::bind_front(&RemoteWorker::prepare, this)) {}

  ~RemoteWorker() {
    ending_.request_stop();
    local_lanes_.follow({});
  }
  RemoteWorker(const RemoteWorker&) = delete;
  RemoteWorker& operator=(const RemoteWorker&) = delete;

  std::uint64_t run() const { return run_; }

  bool is_orphan(const Membership& membership) const {
    const Clock::duration silence = Clock::now() - heard_at_.load();
    return silence > longest_silence ||
           (silence > time_to_be_known && membership.lead_of(pipeline_) != lead_);
  }

  AssignmentReply take(const Assignment& assignment) {
    const Lock one_at_a_time(mutex_);
    heard_at_ = Clock::now();
    const RemoteCapture::Changes news = capture_.take(assignment);
    const auto any = [](const std::string&) { return true; };
    if (news.has_changed) local_lanes_.tell(WakeReason::changed, any);
    local_lanes_.tell(WakeReason::appended,
                      [&](const std::string& stream) { return news.appended.contains(stream); });
    for (auto& [target, resources] : resources_) {
      resources.group.advance(capture_.horizon());
      if (news.has_passed_watermark) resources.waiters.wake_all();
    }

    if (assignment.wants_reports) follow_rules();
    if (assignment.lanes) assigned_ = *assignment.lanes;
    if (assignment.lanes || assignment.wants_reports) local_lanes_.follow(assigned_);
    heard_at_ = Clock::now();
    if (!assignment.wants_reports) return {};
    AssignmentReply answer{.reports = local_lanes_.reports()};
    for (auto& [id, report] : answer.reports) report.hold = capture_.hold_of(id);
    return answer;
  }

 private:
  supervisor::Draft load_draft() {
    const std::optional<hub::SavedPipeline> saved = all_.hub_.pipelines.find(pipeline_);
    if (!saved) throw hub::not_found("pipeline", pipeline_);
    return {all_.supervisor_.open(*saved), all_.supervisor_.policy(), {}, {}};
  }

  // A lane may inherit the rules of an entity that runs on another hub.
  void follow_rules() REQUIRES(mutex_) {
    const std::optional<hub::SavedPipeline> saved = all_.hub_.pipelines.find(pipeline_);
    if (!saved || saved->definition == definition_) return;
    systems_.rules().use_entries(load_draft().config());
    definition_ = saved->definition;
  }

  // The lead saves a change before it sends the assignments that follow from it, so the saved spec
  // is never older than they are.
  void resolve() REQUIRES(mutex_) {
    const std::vector<EntityRecord> records = store_.entities();
    std::set<TableName> tables;
    for (const EntityRecord& record : records) tables.insert(record.table);
    for (const auto& [id, lane] : assigned_) tables.insert(lane.table);
    entities_.clear();
    for (Entity& entity : resolve_entities(load_draft().config(), systems_, records, tables)) {
      entities_.emplace(std::string(entity.id), std::move(entity));
    }
    for (const auto& [id, lane] : assigned_) resolved_for_[id] = lane.number;
  }

  std::optional<LocalLanes::LaneSetup> prepare(const std::string& id, const LaneAssignment& lane) {
    mutex_.assume_held();  // LocalLanes calls this only from the follow() in take().
    if (resolved_for_[id] != lane.number) resolve();
    if (!entities_.contains(id) || entities_.at(id).is_held()) return std::nullopt;
    Entity entity = entities_.at(id);
    if (lane.starts_with_copy) entity.config.start = Start::full_copy;
    capture_.release(id);  // Drops an earlier lane's hold on the journal.
    TargetResources& resources = resources_.at(entity.config.target);
    return LocalLanes::LaneSetup{
        std::move(entity),
        {store_, resources, all_.hub_.state, LogAccess{capture_, capture_, capture_}}};
  }

  RemoteWorkers& all_;
  const std::string pipeline_;
  const std::uint64_t run_;
  const std::string lead_;
  std::stop_source ending_;
  PostgresStore store_;  // Read-only. Each lane writes through a fenced store of its own.
  SavedClock clock_;
  const std::shared_ptr<const supervisor::Loaded> loaded_;
  const Systems systems_;
  RemoteCapture capture_;
  std::map<std::string, TargetResources> resources_;
  std::atomic<Clock::time_point> heard_at_ = Clock::now();

  Mutex mutex_;
  std::string definition_ GUARDED_BY(mutex_);  // As it was when the rules were last read.
  LaneAssignments assigned_ GUARDED_BY(mutex_);
  std::map<std::string, Entity> entities_ GUARDED_BY(mutex_);
  // The number of the assignment that each entity was last resolved for.
  std::map<std::string, std::uint64_t> resolved_for_ GUARDED_BY(mutex_);
  LocalLanes local_lanes_;
};

RemoteWorkers::RemoteWorkers(ClusterSession& session, hub::Hub& hub,
                             const supervisor::Supervisor& supervisor)
    : session_(session),
      hub_(hub),
      supervisor_(supervisor),
      service_(session.rpc.serve(workers_address, [this](const std::string& request, Stop) {
        return to_wire(take(from_wire<Assignment>(request)));
      })) {}

RemoteWorkers::~RemoteWorkers() { service_.reset(); }

AssignmentReply RemoteWorkers::take(const Assignment& assignment) {
  log::set_pipeline(assignment.pipeline);
  Lock lock(mutex_);
  const auto found = workers_.find(assignment.pipeline);
  std::shared_ptr<RemoteWorker> worker = found == workers_.end() ? nullptr : found->second;
  if (worker && worker->run() > assignment.run) throw Error(fenced());
  const bool is_dismissal = assignment.lanes && assignment.lanes->empty();
  std::shared_ptr<RemoteWorker> outdated;
  if (worker && (worker->run() < assignment.run || is_dismissal)) {
    workers_.erase(found);
    outdated = std::exchange(worker, nullptr);
  }
  lock.unlock();
  outdated.reset();  // Ending its lanes takes time, so the lock is released first.
  if (is_dismissal) return {.needs_whole = true};
  if (!worker) {
    if (!assignment.is_whole) return {.needs_whole = true};
    worker = std::make_shared<RemoteWorker>(*this, assignment);
    const Lock adding(mutex_);
    if (!workers_.emplace(assignment.pipeline, worker).second) return {.needs_whole = true};
  }
  return worker->take(assignment);
}

void RemoteWorkers::drop_orphans() {
  const std::shared_ptr<const Membership> membership = session_.lease.membership();
  std::vector<std::shared_ptr<RemoteWorker>> ending;  // Destroyed once the lock is free.
  const Lock lock(mutex_);
  std::erase_if(workers_, [&](const auto& entry) {
    if (entry.second.use_count() > 1 || !entry.second->is_orphan(*membership)) return false;
    ending.push_back(entry.second);
    return true;
  });
}

}  // namespace rowtide::cluster
