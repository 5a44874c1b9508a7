#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/entity.h"
#include "engine/status.h"

namespace rowtide {

// An entity's status as users see it, with its rate.
struct EntityMetrics {
  // The counts cover all of its lanes since the tracker began.
  EntityStatus status;
  double per_second = 0;         // Rows and changes, over the last few seconds.
  std::uint64_t copy_began = 0;  // `rows_copied` when the latest copy began.
};

// A pipeline's status as users see it, under `rowtide run` and on a hub.
struct Metrics {
  // The state of its worst entity. An entity that a user has put on hold counts only if all are.
  EntityStatus::State health() const;
  double per_second() const;
  // The greatest of its entities' lags. Unknown if that of one which is not at rest is.
  Lag lag() const;
  // The most pressing of its entities' and its own.
  Attention attention() const;
  // For figures that whoever ran the pipeline has stopped renewing, for this reason.
  void mark_outdated(const Problem& problem);

  PipelineStatus whole;  // Without its entities.
  std::vector<EntityMetrics> entities;
  std::optional<Position> delivered;  // The latest that every entity was seen to have reached.
};

// Turns a series of statuses into Metrics. A lane counts from zero, so this keeps the totals and
// rates across lanes. One thread at a time.
class MetricsTracker {
 public:
  using Clock = std::chrono::steady_clock;

  // Sets the entities to show, as on hold or starting, until an observation includes them.
  void expect(const std::vector<Entity>& entities);
  // For an entity that has no lane to report its rows in quarantine.
  void set_quarantined(const EntityKey& key, std::uint64_t rows);
  // Likewise for the approval that its saved record waits for.
  void set_question(const EntityKey& key, std::optional<Problem> question);

  // If it `is_complete`, the entities that `status` lacks no longer exist.
  void observe(PipelineStatus status, bool is_complete);
  void forget_position() { delivered_.reset(); }
  // Brings the rates up to date. To be called about once a second, after observe().
  void tick(Clock::time_point now);

  Metrics metrics() const { return metrics(keys()); }
  // With these entities, in this order.
  Metrics metrics(std::span<const EntityKey> chosen) const;
  std::vector<EntityKey> keys() const;

 private:
  struct Counts {
    std::uint64_t rows = 0;
    std::uint64_t changes = 0;
    std::uint64_t conflicts = 0;
    std::uint64_t schema_changes = 0;
  };

  struct Row {
    EntityStatus latest;
    Hold hold = Hold::none;
    bool is_observed = false;  // Whether the latest observation included it.
    Counts earlier;            // Of its former lanes.
    std::uint64_t quarantined = 0;
    Shared<Problem> question;
    std::uint64_t copy_began = 0;
    std::uint64_t count_at_tick = 0;
    double per_second = 0;
    // When it last showed progress: a known lag while active, and more rows while copying.
    Clock::time_point progressed_at = Clock::now();
  };

  static void take(Row& row, EntityStatus status);
  EntityMetrics metrics_of(const Row& row) const;

  PipelineStatus whole_;
  std::optional<Position> delivered_;
  std::map<EntityKey, Row> rows_;
  Clock::time_point ticked_ = Clock::now();
};

}  // namespace rowtide
