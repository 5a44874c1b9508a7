#include "cluster/lanes/claimed_lane.h"

#include <algorithm>
#include <utility>

#include "base/log.h"

namespace rowtide::cluster {
namespace {

using Phase = EntityRecord::Phase;

constexpr const char* late_write =
    "a hub may have written to the target after it had lost the lane";

void go_back(EntityRecord& record, const Replay& replay) {
  log::warn(record.id, {.code = "cluster.replay",
                        .summary = "Its changes are applied again from an earlier checkpoint.",
                        .cause = late_write});
  if (!replay.from) {
    if (record.phase == Phase::starting) return;
    record.phase = Phase::starting;
    record.resync_reason = late_write;
    return;
  }
  record.checkpoint = std::min(record.checkpoint, *replay.from);
  record.unsettled_until = until_caught_up;
  record.patches_from = EntityRecord::never;
}

}  // namespace

// Takes no step without the lease, and breaks off one that outlasts it.
class ClaimedLane::Leased final : public Lane {
 public:
  Leased(const Lease& lease, Entity entity, EntityRecord record, LaneContext context,
         bool is_vouched_for)
      : Lane(std::move(entity), std::move(record), std::move(context), is_vouched_for),
        lease_(lease) {}

  Next step(bool long_turn, Stop stop) override {
    if (!lease_.is_valid()) return {When::on_wake};
    std::stop_source either;
    const auto pass_on = [&] { either.request_stop(); };
    const std::stop_callback withdrawn(stop, pass_on);
    const std::stop_callback lapsed(lease_.lapsed(), pass_on);
    const Next next = Lane::step(long_turn, either.get_token());
    last_step_ = lease_.beat();
    return next;
  }

  // Once it has been withdrawn.
  std::optional<Replay> replay_if_late() const {
    if (!last_step_ || lease_.vouches_for(*last_step_)) return std::nullopt;
    return record().phase == EntityRecord::Phase::starting ? Replay{} : Replay{record().checkpoint};
  }

 private:
  const Lease& lease_;
  std::optional<Lease::Beat> last_step_;
};

ClaimedLane::ClaimedLane(std::unique_ptr<Claim> claim, const std::string& pipeline,
                         const Entity& entity, const LaneContext& context, bool is_vouched_for)
    : claim_(std::move(claim)),
      store_(claim_->lease().database(), pipeline, [this] { return claim_->stamp(); }),
      lane_(std::make_unique<Leased>(
          claim_->lease(), entity, saved_record(entity),
          LaneContext{store_, context.journal, context.retention, context.capture, context.budget,
                      context.scheduler, context.scratch},
          is_vouched_for)) {}

ClaimedLane::~ClaimedLane() {
  lane_->withdraw();
  if (const auto replay = lane_->replay_if_late()) claim_->leave_replay(*replay);
}

EntityRecord ClaimedLane::saved_record(const Entity& entity) {
  std::optional<EntityRecord> record = store_.entity(entity.id);
  if (const std::optional<Replay>& replay = claim_->replay()) {
    if (record) {
      go_back(*record, *replay);
      store_.save_entity(*record);
    }
    store_.write({"UPDATE claims SET replay_from = NULL WHERE pipeline = $1 AND entity = $2"});
  }
  return record.value_or(
      EntityRecord{.id = entity.id, .target = entity.config.target, .table = entity.config.table});
}

Lane& ClaimedLane::lane() const { return *lane_; }

EntityStatus ClaimedLane::status() const {
  // Far above the numbers that one process counts out.
  constexpr std::uint64_t first_number = std::uint64_t{1} << 48;
  EntityStatus status = lane_->status();
  status.lane = first_number + claim_->stamp().epoch;
  return status;
}

}  // namespace rowtide::cluster
