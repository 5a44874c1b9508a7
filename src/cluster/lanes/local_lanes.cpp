#include "cluster/lanes/local_lanes.h"

#include <utility>
#include <vector>

#include "base/threads.h"

namespace rowtide::cluster {

LocalLanes::LocalLanes(ClusterSession& term, std::string pipeline, SavedClock& clock, Equip equip)
    : term_(term), pipeline_(std::move(pipeline)), clock_(clock), equip_(std::move(equip)) {}

void LocalLanes::follow(const LaneAssignments& duties) {
  dismiss(duties);
  for (const auto& [id, duty] : duties) {
    std::unique_lock lock(mutex_);
    if (const auto hand = hands_.find(id); hand != hands_.end()) {
      if (hand->second.duty.number == duty.number) pass_on(duty, hand->second);
      continue;
    }
    lock.unlock();
    if (term_.lease.is_valid()) start(id, duty);
  }
}

void LocalLanes::dismiss(const LaneAssignments& duties) {
  std::vector<std::shared_ptr<ClaimedLane>> ending;
  std::unique_lock lock(mutex_);
  std::erase_if(hands_, [&](const auto& entry) {
    const auto& [id, hand] = entry;
    const bool has_duty = duties.contains(id) && duties.at(id).number == hand.duty.number;
    if ((has_duty && hand.lane->holds_claim()) || hand.lane.use_count() > 1) return false;
    ending.push_back(hand.lane);
    return true;
  });
  lock.unlock();
  // Each may take seconds to break off its write.
  for_each_in_parallel(ending.size(), TargetResources::threads,
                       [&](std::size_t index, Stop) { ending[index].reset(); }, {});
}

void LocalLanes::start(const std::string& id, const LaneAssignment& duty) {
  const std::optional<Equipment> equipment = equip_(id, duty);
  if (!equipment) return;
  auto claim = Claim::on_lane(term_.lease, term_.returns, pipeline_, id, duty.number);
  if (!claim) return;
  clock_.catch_up();  // Its writes must outrank those of the hub that ran it before.
  auto lane = std::make_shared<ClaimedLane>(std::move(claim), pipeline_, equipment->entity,
                                            equipment->context, duty.is_vouched_for);
  const std::lock_guard lock(mutex_);
  hands_.emplace(id, Hand{duty, equipment->entity.stream(), lane});
  lane->lane().tell(WakeReason::appended);
}

void LocalLanes::pass_on(const LaneAssignment& duty, Hand& hand) {
  Lane& lane = hand.lane->lane();
  if (std::exchange(hand.duty.reopenings, duty.reopenings) != duty.reopenings)
    lane.tell(WakeReason::reopen);
  while (hand.duty.warnings.size() < duty.warnings.size()) {
    lane.warn(hand.duty.warnings.emplace_back(duty.warnings[hand.duty.warnings.size()]));
  }
}

std::shared_ptr<ClaimedLane> LocalLanes::use(const std::string& id, std::uint64_t duty) const {
  const std::lock_guard lock(mutex_);
  const auto hand = hands_.find(id);
  return hand != hands_.end() && hand->second.duty.number == duty ? hand->second.lane : nullptr;
}

void LocalLanes::tell(const std::string& id, WakeReason reason) const {
  const std::lock_guard lock(mutex_);
  if (const auto hand = hands_.find(id); hand != hands_.end())
    hand->second.lane->lane().tell(reason);
}

void LocalLanes::tell(WakeReason reason,
                      const std::function<bool(const std::string&)>& is_affected) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [id, hand] : hands_) {
    if (is_affected(hand.stream)) hand.lane->lane().tell(reason);
  }
}

std::optional<EntityStatus> LocalLanes::status(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  const auto hand = hands_.find(id);
  return hand == hands_.end() ? std::nullopt : std::optional(hand->second.lane->status());
}

std::map<std::string, LaneReport> LocalLanes::reports() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, LaneReport> reports;
  for (const auto& [id, hand] : hands_) reports[id] = {hand.duty.number, hand.lane->status()};
  return reports;
}

}  // namespace rowtide::cluster
