#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/capture/capture.h"
#include "engine/lane/lane.h"

namespace rowtide {

// See EntityStatus::lane.
std::uint64_t next_lane_number();

// A running pipeline's entities. Each has a lane, unless it is on hold: it then only keeps its
// place in the journal. Safe to call from several threads, of which one at a time adds or removes.
class LaneSet final : public Capture::Listener {
 public:
  struct Arrival {
    Entity entity;
    std::optional<EntityRecord> record;
    bool is_vouched_for = false;  // See Lane.
    // A wildcard has found it late, so `start: now` would lose the rows that it has had until then.
    bool is_new_table = false;

    // Whether capture must journal its table.
    bool needs_changes() const;
    // Whether it is about to take a place in the journal, rather than go on from one.
    bool begins() const;
  };

  LaneSet(const PipelineConfig& config, Store& store, Journal& journal, Retention& retention,
          Capture& capture, Placement& placement, std::filesystem::path scratch);
  ~LaneSet() override;

  // Its lane sleeps until wake_new().
  void add(Arrival arrival);
  void wake_new();
  // Ends the entity's lane as a crash would, and leaves its place in the journal to a successor.
  // Nobody may be using the lane.
  void remove(const std::string& id);
  // Ends all lanes' steps. No other starts.
  void stop();

  // All, as they were added.
  std::vector<const Entity*> members() const;
  // Those that have a lane.
  std::vector<const Entity*> running() const;
  PlacedLane& lane_of(const Entity& entity) const;
  // Has the lanes of these tables look at them afresh.
  void reopen(const std::function<bool(const TableName&)>& has_changed);
  std::vector<EntityStatus> statuses() const;

  void appended(const TableName& table) override;
  void passed_watermark() override;
  void changed() override;
  void cut_loose(const std::string& entity) override;

 private:
  struct Member {
    Entity entity;
    std::string stream;
    std::uint64_t number = 0;          // See EntityStatus::lane.
    std::unique_ptr<PlacedLane> lane;  // Null on hold.
    bool is_woken = false;
    EntityStatus on_hold;
  };

  LaneContext context_for(const Entity& entity);
  std::unique_ptr<PlacedLane> make_lane(Arrival arrival, EntityRecord record);
  EntityStatus keep_place(const Entity& entity, const EntityRecord& record);
  void tell_all(WakeReason reason);

  Store& store_;
  Journal& journal_;
  Retention& retention_;
  Capture& capture_;
  Placement& placement_;
  const std::filesystem::path scratch_;
  std::map<std::string, TargetResources> resources_;

  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Member>> members_;
  std::multimap<TableName, Member*> members_by_table_;
};

}  // namespace rowtide
