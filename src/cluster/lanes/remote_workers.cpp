#include "cluster/lanes/remote_workers.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "api/server/route.h"
#include "base/log.h"
#include "cluster/lanes/local_lanes.h"
#include "cluster/lanes/remote_capture.h"
#include "cluster/rpc/wire.h"
#include "engine/rules/rule_keeper.h"

namespace rowtide::cluster {
namespace {

constexpr std::chrono::seconds longest_silence{15};
// A hub that has only just taken the lead takes this long to be on every membership.
constexpr std::chrono::seconds time_to_be_known{1};

}  // namespace

// One run of one pipeline.
class RemoteWorkers::RemoteWorker {
 public:
  using Clock = std::chrono::steady_clock;

  RemoteWorker(RemoteWorkers& all, const Assignment& first)
      : all_(all),
        pipeline_(first.pipeline),
        run_(first.run),
        lead_(first.lead),
        store_(all.term_.lease.database(), pipeline_, []() -> Stamp { throw Error(fenced()); }),
        clock_(store_),
        loaded_(load_draft().loaded()),
        systems_(loaded_->config, clock_),
        relay_(all.term_, first, ending_.get_token()),
        resources_(resources_for(loaded_->config)),
        local_lanes_(all.term_, pipeline_, clock_, std::bind_front(&RemoteWorker::equip, this)) {}

  ~RemoteWorker() {
    ending_.request_stop();
    local_lanes_.follow({});
  }
  RemoteWorker(const RemoteWorker&) = delete;
  RemoteWorker& operator=(const RemoteWorker&) = delete;

  std::uint64_t run() const { return run_; }

  bool is_orphan(const Membership& membership) const {
    const Clock::duration silence = Clock::now() - briefed_at_.load();
    return silence > longest_silence ||
           (silence > time_to_be_known && membership.lead_of(pipeline_) != lead_);
  }

  AssignmentReply take(const Assignment& assignment) {
    const std::lock_guard one_at_a_time(mutex_);
    briefed_at_ = Clock::now();
    const RemoteCapture::News news = relay_.take(assignment);
    const auto any = [](const std::string&) { return true; };
    if (news.has_changed) local_lanes_.tell(WakeReason::changed, any);
    if (news.has_passed_watermark) local_lanes_.tell(WakeReason::passed_watermark, any);
    local_lanes_.tell(WakeReason::appended,
                      [&](const std::string& stream) { return news.appended.contains(stream); });

    if (assignment.wants_reports) follow_rules();
    if (assignment.duties) duties_ = *assignment.duties;
    if (assignment.duties || assignment.wants_reports) local_lanes_.follow(duties_);
    briefed_at_ = Clock::now();
    if (!assignment.wants_reports) return {};
    AssignmentReply answer{.reports = local_lanes_.reports()};
    for (auto& [id, report] : answer.reports) report.hold = relay_.hold_of(id);
    return answer;
  }

 private:
  supervisor::Draft load_draft() {
    const std::optional<hub::SavedPipeline> saved = all_.hub_.pipelines.find(pipeline_);
    if (!saved) throw hub::not_found("pipeline", pipeline_);
    return {supervisor::spec_of(*saved), all_.supervisor_.policy(), {}, {}};
  }

  // A lane may inherit the rules of an entity that runs on another hub.
  void follow_rules() {
    const std::optional<hub::SavedPipeline> saved = all_.hub_.pipelines.find(pipeline_);
    if (!saved || saved->definition == definition_) return;
    systems_.rules().use_entries(load_draft().config());
    definition_ = saved->definition;
  }

  // The lead saves a change before it gives the duties that follow from it.
  void resolve() {
    const std::vector<EntityRecord> records = store_.entities();
    std::set<TableName> tables;
    for (const EntityRecord& record : records) tables.insert(record.table);
    for (const auto& [id, duty] : duties_) tables.insert(duty.table);
    entities_.clear();
    for (Entity& entity : resolve_entities(load_draft().config(), systems_, records, tables)) {
      entities_.emplace(std::string(entity.id), std::move(entity));
    }
    for (const auto& [id, duty] : duties_) resolved_for_[id] = duty.number;
  }

  std::optional<LocalLanes::Equipment> equip(const std::string& id, const LaneAssignment& duty) {
    if (resolved_for_[id] != duty.number) resolve();
    if (!entities_.contains(id) || entities_.at(id).is_held()) return std::nullopt;
    Entity entity = entities_.at(id);
    if (duty.starts_with_copy) entity.config.start = Start::full_copy;
    relay_.release(id);  // Of an earlier lane.
    TargetResources& resources = resources_.at(entity.config.target);
    return LocalLanes::Equipment{
        std::move(entity),
        {store_, relay_, relay_, relay_, resources.budget, resources.scheduler, all_.hub_.state}};
  }

  RemoteWorkers& all_;
  const std::string pipeline_;
  const std::uint64_t run_;
  const std::string lead_;
  std::stop_source ending_;
  PostgresStore store_;  // Only lanes write, each through its own.
  SavedClock clock_;
  const std::shared_ptr<const supervisor::Loaded> loaded_;
  const Systems systems_;
  RemoteCapture relay_;
  std::map<std::string, TargetResources> resources_;
  std::atomic<Clock::time_point> briefed_at_ = Clock::now();

  std::mutex mutex_;
  std::string definition_;  // That of the pipeline, when its rules were last read.
  LaneAssignments duties_;
  std::map<std::string, Entity> entities_;
  std::map<std::string, std::uint64_t> resolved_for_;  // The duty that each was last resolved for.
  LocalLanes local_lanes_;
};

RemoteWorkers::RemoteWorkers(ClusterSession& term, hub::Hub& hub,
                             const supervisor::Supervisor& supervisor)
    : term_(term),
      hub_(hub),
      supervisor_(supervisor),
      line_(term.rpc.serve(workers_address, [this](const std::string& request, Stop) {
        return to_wire(take(from_wire<Assignment>(request)));
      })) {}

RemoteWorkers::~RemoteWorkers() { line_.reset(); }

AssignmentReply RemoteWorkers::take(const Assignment& assignment) {
  log::set_pipeline(assignment.pipeline);
  std::unique_lock lock(mutex_);
  const auto found = workers_.find(assignment.pipeline);
  std::shared_ptr<RemoteWorker> worker = found == workers_.end() ? nullptr : found->second;
  if (worker && worker->run() > assignment.run) throw Error(fenced());
  const bool is_dismissal = assignment.duties && assignment.duties->empty();
  if (worker && (worker->run() < assignment.run || is_dismissal)) {
    workers_.erase(found);
    lock.unlock();
    worker.reset();
  } else {
    lock.unlock();
  }
  if (is_dismissal) return {.needs_whole = true};
  if (!worker) {
    if (!assignment.is_whole) return {.needs_whole = true};
    worker = std::make_shared<RemoteWorker>(*this, assignment);
    const std::lock_guard adding(mutex_);
    if (!workers_.emplace(assignment.pipeline, worker).second) return {.needs_whole = true};
  }
  return worker->take(assignment);
}

void RemoteWorkers::drop_orphans() {
  const std::shared_ptr<const Membership> membership = term_.lease.membership();
  std::vector<std::shared_ptr<RemoteWorker>> ending;  // Destroyed once the lock is free.
  const std::lock_guard lock(mutex_);
  std::erase_if(workers_, [&](const auto& entry) {
    if (entry.second.use_count() > 1 || !entry.second->is_orphan(*membership)) return false;
    ending.push_back(entry.second);
    return true;
  });
}

}  // namespace rowtide::cluster
