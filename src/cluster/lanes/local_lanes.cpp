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

// A lane that steps only while the lease is valid, and cancels a step when the lease lapses.
class ClaimedLane::Leased final : public Lane {
 public:
  Leased(const Lease& lease, Entity entity, EntityRecord record, LaneContext context,
         bool is_checked)
      : Lane(std::move(entity), std::move(record), std::move(context), is_checked), lease_(lease) {}

  Next step(bool long_turn, Stop stop) override {
    if (!lease_.is_valid()) return {When::on_wake};
    std::stop_source either;
    const auto pass_on = [&] { either.request_stop(); };
    const std::stop_callback withdrawn(stop, pass_on);
    const std::stop_callback lapsed(lease_.lapsed(), pass_on);
    const Next next = Lane::step(long_turn, either.get_token());
    last_step_ = lease_.renewal();
    return next;
  }

  // Call only after withdraw().
  std::optional<Replay> replay_if_late() const {
    if (!last_step_ || lease_.was_renewed_after(*last_step_)) return std::nullopt;
    return record().phase == EntityRecord::Phase::starting ? Replay{} : Replay{record().checkpoint};
  }

 private:
  const Lease& lease_;
  std::optional<Lease::Renewal> last_step_;
};

ClaimedLane::ClaimedLane(std::unique_ptr<Claim> claim, const std::string& pipeline,
                         const Entity& entity, const LaneContext& context, bool is_checked)
    : claim_(std::move(claim)),
      store_(claim_->lease().database(), pipeline, [this] { return claim_->stamp(); }),
      lane_(std::make_unique<Leased>(
          claim_->lease(), entity, saved_record(entity),
          LaneContext{store_, context.budget, context.scheduler, context.scratch, context.log},
          is_checked)) {}

ClaimedLane::~ClaimedLane() {
  lane_->withdraw();
  if (const auto replay = lane_->replay_if_late()) claim_->leave_replay(*replay);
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
  end_unassigned(assignments);
  for (const auto& [id, assignment] : assignments) {
    Lock lock(mutex_);
    if (const auto running = running_.find(id); running != running_.end()) {
      if (running->second.assignment.number == assignment.number)
        pass_on(assignment, running->second);
      continue;
    }
    lock.unlock();
    if (session_.lease.is_valid()) start(id, assignment);
  }
}

void LocalLanes::end_unassigned(const LaneAssignments& assignments) {
  std::vector<std::shared_ptr<ClaimedLane>> ending;
  Lock lock(mutex_);
  std::erase_if(running_, [&](const auto& entry) {
    const auto& [id, running] = entry;
    const bool is_assigned =
        assignments.contains(id) && assignments.at(id).number == running.assignment.number;
    if ((is_assigned && running.lane->holds_claim()) || running.lane.use_count() > 1) return false;
    ending.push_back(running.lane);
    return true;
  });
  lock.unlock();
  // Each lane may take seconds to cancel its write.
  for_each_in_parallel(ending.size(), TargetResources::threads,
                       [&](std::size_t index, Stop) { ending[index].reset(); }, {});
}

void LocalLanes::start(const std::string& id, const LaneAssignment& assignment) {
  const std::optional<LaneSetup> setup = prepare_(id, assignment);
  if (!setup) return;
  auto claim = Claim::on_lane(session_.lease, session_.releaser, pipeline_, id, assignment.number);
  if (!claim) return;
  clock_.catch_up();  // The lane's writes must be later than those of its last hub.
  auto lane = std::make_shared<ClaimedLane>(std::move(claim), pipeline_, setup->entity,
                                            setup->context, assignment.is_checked);
  const Lock lock(mutex_);
  running_.emplace(id, Running{assignment, setup->entity.stream(), lane});
  lane->lane().tell(WakeReason::appended);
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
