#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "engine/status.h"
#include "hub/json.h"

namespace rowtide::supervisor {

struct EntityMetrics {
  // Its counts are since the hub started. Its lag also grows while it applies nothing.
  EntityStatus status;
  double per_second = 0;         // Rows and changes, over the last few seconds.
  std::uint64_t copy_began = 0;  // `rows_copied` when the latest copy did.
};

struct Metrics {
  // That of its worst entity. An entity that a user has put on hold counts only if all are.
  EntityStatus::State health() const;
  double per_second() const;
  // Leaves out those that a user has put on hold.
  std::chrono::milliseconds lag() const;

  PipelineStatus whole;  // Without its entities.
  std::vector<EntityMetrics> entities;
  std::optional<Position> delivered;  // The latest that every entity was seen to have reached.
};

struct Sample {
  hub::Time time;
  double per_second = 0;
  std::chrono::milliseconds lag{0};
  std::uint64_t journal_bytes = 0;
  std::optional<std::uint64_t> slot_bytes;
};

// Follows a pipeline's entities across the lanes and the restarts that they go through.
// One thread at a time.
class MetricsTracker {
 public:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds sample_interval{5};
  static constexpr std::chrono::seconds history_length{3600};

  // How an entity stands until the engine tells of it.
  void expect(const std::vector<Entity>& entities);
  void set_quarantined(const EntityKey& key, std::uint64_t rows);
  // What its record says it waits on, to be shown while it has no lane to tell of that.
  void set_question(const EntityKey& key, std::optional<Problem> question);

  // If it `is_complete`, the entities that `status` lacks no longer exist.
  void observe(PipelineStatus status, bool is_complete);
  void forget_position() { delivered_.reset(); }
  // Brings the rates and the history up to date. To be called about once a second.
  void tick(Clock::time_point now);

  Metrics metrics() const;
  std::vector<EntityKey> keys() const;
  const std::deque<Sample>& history() const { return history_; }

 private:
  struct Counts {
    std::uint64_t rows = 0;
    std::uint64_t changes = 0;
    std::uint64_t conflicts = 0;
    std::uint64_t schema_changes = 0;
  };

  struct Row {
    EntityStatus latest;
    std::string hold;
    bool is_told = false;  // By the last observation.
    Counts earlier;        // Of its former lanes.
    std::uint64_t quarantined = 0;
    std::optional<Problem> question;
    std::uint64_t copy_began = 0;
    std::uint64_t count_at_tick = 0;
    double per_second = 0;
    std::optional<Clock::time_point> stalled_since;
  };

  static void take(Row& row, EntityStatus status);
  EntityMetrics metrics_of(const Row& row) const;

  PipelineStatus whole_;
  std::optional<Position> delivered_;
  std::map<EntityKey, Row> rows_;
  std::deque<Sample> history_;
  Clock::time_point ticked_ = Clock::now();
  Clock::time_point sampled_;
};

}  // namespace rowtide::supervisor
