#include "cluster/lanes/local_lanes.h"

#include <utility>
#include <vector>

#include "base/log.h"
#include "base/threads.h"
#include "engine/lane/entity_state.h"

namespace rowtide::cluster {
namespace {

constexpr const char* late_write =
    "a hub may have written to the target after it had lost the lane";

void go_back(EntityState& state, const Replay& replay) {
  log::warn(state->id, {.code = "cluster.replay",
                        .summary = "Its changes are applied again from an earlier checkpoint.",
                        .cause = late_write});
  if (replay.from) {
    state.replay_from(*replay.from);
  } else if (state->phase != EntityRecord::Phase::starting) {
    state.give_up_place(late_write);
  }
}

}  // namespace

// Lets a lane work only while the lease is valid, and remembers under which renewal it last did.
class ClaimedLane::LeasePermit final : public Permit {
 public:
  explicit LeasePermit(const Lease& lease) : lease_(lease) {}

  bool is_valid() const override { return lease_.is_valid(); }
  std::stop_token lapsed() const override { return lease_.lapsed(); }
  void note_work() override { last_work_ = lease_.renewal(); }

  // Call only once the lane has been withdrawn.
  bool may_have_been_late() const { return last_work_ && !lease_.was_renewed_after(*last_work_); }

 private:
  const Lease& lease_;
  std::optional<Lease::Renewal> last_work_;
};

ClaimedLane::ClaimedLane(std::unique_ptr<Claim> claim, const std::string& pipeline,
                         const Entity& entity, const LaneContext& context, bool is_checked)
    : claim_(std::move(claim)),
      store_(claim_->lease().database(), pipeline, [this] { return claim_->stamp(); }),
      permit_(std::make_unique<LeasePermit>(claim_->lease())),
      group_(context.resources.group),
      lane_(std::make_unique<Lane>(
          entity, saved_record(entity),
          LaneContext{store_, context.resources, context.scratch, context.log, permit_.get()},
          is_checked)) {}

ClaimedLane::~ClaimedLane() {
  lane_->withdraw();
  if (!permit_->may_have_been_late()) return;
  // A late write to a table that is reloaded may have doubled rows, which no replay would undo.
  const EntityRecord& record = lane_->record();
  const bool can_replay =
      record.phase != EntityRecord::Phase::starting && !(record.shape && record.shape->is_reloaded);
  claim_->leave_replay(can_replay ? Replay{record.checkpoint} : Replay{});
}

EntityRecord ClaimedLane::saved_record(const Entity& entity) {
  const std::optional<EntityRecord> saved = store_.entity(entity.id);
  EntityState state(store_, saved.value_or(blank_record(entity)));
  if (const std::optional<Replay>& replay = claim_->replay()) {
    if (saved) go_back(state, *replay);
    store_.write({"UPDATE claims SET replay_from = NULL WHERE pipeline = $1 AND entity = $2"});
  }
  return state.record();
}

Lane& ClaimedLane::lane() const { return *lane_; }

EntityStatus ClaimedLane::status() const {
  // Far above the numbers that Lane gives out, so the two kinds never clash.
  constexpr std::uint64_t first_number = std::uint64_t{1} << 48;
  EntityStatus status = lane_->status();
  status.lane = first_number + claim_->stamp().epoch;
  return status;
}

LocalLanes::LocalLanes(ClusterSession& session, std::string pipeline, SavedClock& clock,
                       Prepare prepare)
    : session_(session),
      pipeline_(std::move(pipeline)),
      clock_(clock),
      prepare_(std::move(prepare)) {}

void LocalLanes::follow(const LaneAssignments& assignments) {
  // A group must not go on with only some of its tables, while the others are on their way to or
  // from another hub.
  const std::vector<Group::Pause> earlier = std::exchange(pauses_, {});
  std::vector<Group::Pause> starting = end_unassigned(assignments);
  for (const auto& [id, assignment] : assignments) {
    Lock lock(mutex_);
    if (const auto running = running_.find(id); running != running_.end()) {
      if (running->second.assignment.number == assignment.number)
        pass_on(assignment, running->second);
      continue;
    }
    lock.unlock();
    const std::optional<LaneSetup> setup = prepare_(id, assignment);
    if (!setup) continue;
    if (setup->entity.is_grouped()) pauses_.push_back(setup->context.resources.group.pause());
    if (!session_.lease.is_valid() || !start(id, assignment, *setup) || !setup->entity.is_grouped())
      continue;
    starting.push_back(std::move(pauses_.back()));
    pauses_.pop_back();
  }
}

// The caller keeps the result until it has started the lanes that take the place of these.
std::vector<Group::Pause> LocalLanes::end_unassigned(const LaneAssignments& assignments) {
  std::vector<Group::Pause> pauses;
  std::vector<std::shared_ptr<ClaimedLane>> ending;
  Lock lock(mutex_);
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [id, running] = entry;
    const bool is_assigned =
        assignments.contains(id) && assignments.at(id).number == running.assignment.number;
    if (is_assigned && running.lane->holds_claim()) return false;
    if (running.lane->lane().entity().is_grouped()) pauses.push_back(running.lane->group().pause());
    if (running.lane.use_count() > 1) return false;
    ending.push_back(running.lane);
    return true;
  });
  lock.unlock();
  // Each lane may take seconds to cancel its write.
  for_each_in_parallel(ending.size(), TargetResources::threads,
                       [&](std::size_t index, Stop) { ending[index].reset(); }, {});
  return pauses;
}

bool LocalLanes::start(const std::string& id, const LaneAssignment& assignment,
                       const LaneSetup& setup) {
  auto claim = Claim::on_lane(session_.lease, session_.releaser, pipeline_, id, assignment.number);
  if (!claim) return false;
  clock_.catch_up();  // The lane's writes must be later than those of its last hub.
  auto lane = std::make_shared<ClaimedLane>(std::move(claim), pipeline_, setup.entity,
                                            setup.context, assignment.is_checked);
  const Lock lock(mutex_);
  running_.emplace(id, Running{assignment, setup.entity.stream(), lane});
  lane->lane().tell(WakeReason::appended);
  return true;
}

void LocalLanes::pass_on(const LaneAssignment& assignment, Running& running) {
  Lane& lane = running.lane->lane();
  if (std::exchange(running.assignment.reopenings, assignment.reopenings) != assignment.reopenings)
    lane.tell(WakeReason::reopen);
  while (running.assignment.warnings.size() < assignment.warnings.size()) {
    lane.warn(running.assignment.warnings.emplace_back(
        assignment.warnings[running.assignment.warnings.size()]));
  }
}

std::shared_ptr<ClaimedLane> LocalLanes::use(const std::string& id,
                                             std::uint64_t assignment) const {
  const Lock lock(mutex_);
  const auto running = running_.find(id);
  if (running == running_.end() || running->second.assignment.number != assignment) return nullptr;
  return running->second.lane;
}

void LocalLanes::tell(const std::string& id, WakeReason reason) const {
  const Lock lock(mutex_);
  if (const auto running = running_.find(id); running != running_.end())
    running->second.lane->lane().tell(reason);
}

void LocalLanes::tell(WakeReason reason,
                      const std::function<bool(const std::string&)>& is_affected) const {
  const Lock lock(mutex_);
  for (const auto& [id, running] : running_) {
    if (is_affected(running.stream)) running.lane->lane().tell(reason);
  }
}

std::optional<EntityStatus> LocalLanes::status(const std::string& id) const {
  const Lock lock(mutex_);
  const auto running = running_.find(id);
  return running == running_.end() ? std::nullopt : std::optional(running->second.lane->status());
}

std::map<std::string, LaneReport> LocalLanes::reports() const {
  const Lock lock(mutex_);
  std::map<std::string, LaneReport> reports;
  for (const auto& [id, running] : running_)
    reports[id] = {running.assignment.number, running.lane->status()};
  return reports;
}

}  // namespace rowtide::cluster
