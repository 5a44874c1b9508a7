#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/memory_budget.h"
#include "engine/pipeline/control.h"
#include "engine/pipeline/pipeline_state.h"
#include "engine/safety/safeguards.h"
#include "engine/schema/table_plan.h"

namespace rowtide {

// A pipeline with no capture and no lanes. It creates nothing on the source, and takes its targets
// as they are: changes that they have yet to get are not applied.
class StoppedPipeline final : public Control {
 public:
  // Locks the state. Borrows both.
  StoppedPipeline(const PipelineConfig& config, PipelineState& state);

  // Finds the entities, but for those that are on hold.
  void resolve(Stop stop);

  // Checks, and copies one consistent snapshot of all tables. Returns whether each was copied.
  bool copy_once(Stop stop);
  std::vector<EntityStatus> statuses() const;

  std::vector<const Entity*> entities() const override;
  // Only one thread at a time may use an entity.
  void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) override;
  // Approves another database even if the entity has yet to ask about it, as a repair does.
  void approve(const Entity& entity, Consent consent, Stop stop) override;
  void reload(const Entity& /*entity*/) override {}

 private:
  struct Member {
    Member(Entity its_entity, const std::optional<EntityRecord>& its_record);

    Entity entity;  // Only its inherited rules change, when it is opened.
    EntityRecord record;
    SharedStatus status;
    std::shared_ptr<OpenTable> table;
    SavedSchema shape;  // That of the open table.
  };

  enum class IfMissing : std::uint8_t { fail, create };

  Member& member_of(const Entity& entity);
  Safeguards safeguards_of(Member& member, bool is_requested);
  void open(Member& member, IfMissing if_missing, Stop stop);
  void add_new_columns(Member& member, Stop stop);
  void copy_rows(Member& member, Snapshot& snapshot, bool was_empty, MemoryBudget& budget,
                 Stop stop);
  void copy_member(Member& member, Snapshot& snapshot, MemoryBudget& budget, Stop stop);

  const PipelineConfig& config_;
  PipelineState& state_;
  const Systems systems_;
  mutable std::mutex mutex_;  // Lets statuses() run beside resolve().
  std::deque<Member> members_;
};

}  // namespace rowtide
