#include "engine/lane/placement.h"

#include <utility>

#include "engine/lane/lane.h"

namespace rowtide {
namespace {

class LocalLane final : public PlacedLane {
 public:
  LocalLane(Entity entity, EntityRecord record, const LaneContext& context, bool is_checked)
      : lane_(std::make_shared<Lane>(std::move(entity), std::move(record), context, is_checked)) {}
  ~LocalLane() override { lane_->withdraw(); }

  EntityStatus status() const override { return lane_->status(); }
  void tell(WakeReason reason) override { lane_->tell(reason); }
  void warn(const Problem& problem) override { lane_->warn(problem); }
  std::shared_ptr<Lane> fetch(Stop /*stop*/) override { return lane_; }

 private:
  const std::shared_ptr<Lane> lane_;
};

class LocalPlacement final : public Placement {
 public:
  std::unique_ptr<PlacedLane> place(Entity entity, EntityRecord record, const LaneContext& context,
                                    bool is_checked) override {
    return std::make_unique<LocalLane>(std::move(entity), std::move(record), context, is_checked);
  }
};

}  // namespace

std::unique_ptr<Placement> local_placement() { return std::make_unique<LocalPlacement>(); }

}  // namespace rowtide
