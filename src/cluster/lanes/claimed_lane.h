#pragma once

#include <memory>

#include "cluster/membership/claims.h"
#include "engine/lane/lane.h"

namespace rowtide::cluster {

// A lane that runs under a claim, and hands that back when it ends.
//
// The store can refuse a late checkpoint, but a target cannot always refuse a late write. So a lane
// that worked at a time which its lease cannot vouch for asks for a replay from its checkpoint.
class ClaimedLane {
 public:
  // Goes on from the saved record, and writes through a store of its own in place of `context`'s.
  // The lane sleeps until it is told something.
  ClaimedLane(std::unique_ptr<Claim> claim, const std::string& pipeline, const Entity& entity,
              const LaneContext& context, bool is_vouched_for);
  ~ClaimedLane();
  ClaimedLane(const ClaimedLane&) = delete;
  ClaimedLane& operator=(const ClaimedLane&) = delete;

  bool holds_claim() const { return claim_->holds(); }
  Lane& lane() const;
  EntityStatus status() const;

 private:
  class Leased;

  EntityRecord saved_record(const Entity& entity);

  const std::unique_ptr<Claim> claim_;
  PostgresStore store_;
  std::unique_ptr<Leased> lane_;
};

}  // namespace rowtide::cluster
