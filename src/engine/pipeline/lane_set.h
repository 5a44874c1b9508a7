#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "engine/capture/capture.h"
#include "engine/lane/lane.h"
#include "engine/pipeline/backlog_meter.h"

namespace rowtide {

// A number that no lane in this process has had. See EntityStatus::lane.
std::uint64_t next_lane_number();

// A running pipeline's entities. Each has a lane, unless it is on hold: it then only keeps its
// place in the journal. Safe to call from several threads, of which one at a time adds or removes.
class LaneSet final : public Capture::Listener {
 public:
  // An entity that is to be added, with its saved record if it has one.
  struct NewLane {
    Entity entity;
    std::optional<EntityRecord> record;
    bool is_checked = false;  // The source has just passed its checks, and publishes the table.
    // A wildcard has found the table after the pipeline began. It is copied even under `start:
    // now`, or the rows written before it was found would be lost.
    bool is_new_table = false;

    // Whether capture must journal the entity's table.
    bool needs_changes() const;
    // Whether the entity will take a new place in the journal, rather than go on from a checkpoint.
    bool begins() const;
  };

  LaneSet(const PipelineConfig& config, Store& store, Journal& journal, Retention& retention,
          Capture& capture, const CaptureLag& capture_lag, Placement& placement,
          std::filesystem::path scratch);
  ~LaneSet() override;

  // The entity's lane sleeps until wake_new().
  void add(NewLane new_lane);
  void wake_new();
  // Ends the entity's lane as a crash would. Its place in the journal is kept, for when it is added
  // again. Nobody may be using the lane.
  void remove(const std::string& id);
  // Cancels the steps of all lanes, and waits for them. No other step starts.
  void stop();

  // In the order in which they were added.
  std::vector<const Entity*> entities() const;
  // The entities that are not on hold.
  std::vector<const Entity*> running() const;
  PlacedLane& lane_of(const Entity& entity) const;
  // Makes the lanes of these tables open them again.
  void reopen(const std::function<bool(const TableName&)>& has_changed);
  std::vector<EntityStatus> statuses() const;
  // Keeps their lags up to date. One thread calls this about twice a second.
  void measure_backlogs();

  void appended(const TableName& table) override;
  void advanced(Cut horizon) override;
  void passed_watermark() override;
  void changed() override;
  void lost_place(const std::string& entity) override;

 private:
  struct LaneEntry {
    Entity entity;
    std::string stream;
    std::uint64_t number = 0;  // See EntityStatus::lane.
    std::chrono::milliseconds least_interval{};
    std::unique_ptr<PlacedLane> lane;  // Null on hold.
    bool is_woken = false;
    std::unique_ptr<EntityStatus> on_hold;  // Null if it has a lane.
  };

  LogAccess log_access() const { return {journal_, retention_, capture_}; }
  LaneContext context_for(const Entity& entity);
  std::unique_ptr<PlacedLane> make_lane(NewLane new_lane, EntityState& state);
  EntityStatus keep_place(const Entity& entity, const EntityRecord& record);
  void tell_all(WakeReason reason);

  Store& store_;
  Journal& journal_;
  Retention& retention_;
  Capture& capture_;
  Placement& placement_;
  const std::filesystem::path scratch_;
  std::map<std::string, TargetResources> resources_;
  BacklogMeter meter_;

  mutable Mutex mutex_;
  std::vector<std::unique_ptr<LaneEntry>> entries_ GUARDED_BY(mutex_);
  std::multimap<TableName, LaneEntry*> entries_by_table_ GUARDED_BY(mutex_);
};

}  // namespace rowtide
