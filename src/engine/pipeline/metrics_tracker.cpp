#include "engine/pipeline/metrics_tracker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/safety/approval.h"

namespace rowtide {
namespace {

// What it means for an entity to have shown no progress for this long.
Attention doubt_about(const EntityStatus& status, MetricsTracker::Clock::duration quiet) {
  // An active entity's lag is unknown for a moment after a start or a copy.
  constexpr std::chrono::seconds patience_for_lag{10};
  if (status.state == EntityStatus::State::active && !status.lag && quiet > patience_for_lag)
    return Attention::lag_unknown;
  const bool is_stalled = status.state == EntityStatus::State::copying && quiet > worrying_lag;
  return is_stalled ? Attention::stalled : Attention::none;
}

int severity(const EntityStatus& status) {
  if (status.state == EntityStatus::State::error) return 5;
  if (is_at_rest(status)) return 0;
  if (status.state == EntityStatus::State::hold) return status.problem ? 4 : 2;
  return status.state == EntityStatus::State::copying ? 3 : 1;
}

}  // namespace

EntityStatus::State Metrics::health() const {
  if (whole.problem)
    return is_approval_problem(whole.problem) ? EntityStatus::State::hold
                                              : EntityStatus::State::error;
  const auto worst = std::ranges::max_element(
      entities, {}, [](const EntityMetrics& entity) { return severity(entity.status); });
  return worst == entities.end() ? EntityStatus::State::hold : worst->status.state;
}

double Metrics::per_second() const {
  double sum = 0;
  for (const EntityMetrics& entity : entities) sum += entity.per_second;
  return sum;
}

Lag Metrics::lag() const {
  Lag most;
  for (const EntityMetrics& entity : entities) {
    if (!entity.status.lag && !is_at_rest(entity.status)) return std::nullopt;
    most = std::max(most, entity.status.lag);
  }
  return most;
}

Attention Metrics::attention() const {
  Attention most = Attention::none;
  if (whole.wait) most = Attention::waiting;
  if (whole.problem)
    most = is_approval_problem(whole.problem) ? Attention::approval : Attention::error;
  for (const EntityMetrics& entity : entities) most = std::max(most, entity.status.attention);
  return most;
}

void Metrics::mark_outdated(const Problem& problem) {
  whole.problem = problem;
  whole.slot_bytes.reset();
  for (EntityMetrics& entity : entities) {
    show_pipeline_problem(problem, entity.status);
    entity.status.lag.reset();
    entity.status.attention = attention_of(entity.status);
    entity.per_second = 0;
  }
}

void MetricsTracker::expect(const std::vector<Entity>& entities) {
  std::map<EntityKey, Row> before = std::exchange(rows_, {});
  for (const Entity& entity : entities) {
    rows_.insert(before.extract(entity.key()));
    Row& row = rows_[entity.key()];
    row.latest.table = entity.config.table;
    row.latest.target = entity.config.target;
    row.latest.to = entity.to;
    row.hold = entity.desired.hold;
  }
}

void MetricsTracker::set_quarantined(const EntityKey& key, std::uint64_t rows) {
  if (rows_.contains(key)) rows_.at(key).quarantined = rows;
}

void MetricsTracker::set_question(const EntityKey& key, std::optional<Problem> question) {
  if (rows_.contains(key)) rows_.at(key).question = std::move(question);
}

void MetricsTracker::take(Row& row, EntityStatus status) {
  if (status.lane != row.latest.lane) {
    row.earlier.rows += row.latest.rows_copied;
    row.earlier.changes += row.latest.changes_applied;
    row.earlier.conflicts += row.latest.conflicts;
    row.earlier.schema_changes += row.latest.schema_changes;
    row.copy_began = row.earlier.rows;
  } else if (status.state == EntityStatus::State::active) {
    row.copy_began = row.earlier.rows + status.rows_copied;
  }
  if (status.lag || status.state != row.latest.state ||
      status.rows_copied != row.latest.rows_copied)
    row.progressed_at = Clock::now();
  row.latest = std::move(status);
  row.is_observed = true;
}

void MetricsTracker::observe(PipelineStatus status, bool is_complete) {
  for (auto& [key, row] : rows_) row.is_observed = false;
  for (EntityStatus& entity : std::exchange(status.entities, {})) {
    Row& row = rows_[{entity.table, entity.target}];
    take(row, std::move(entity));
  }
  if (is_complete)
    std::erase_if(rows_, [](const auto& entry) { return !entry.second.is_observed; });
  const auto has_all = [](const auto& entry) {
    const EntityStatus& entity = entry.second.latest;
    return entity.state == EntityStatus::State::active && entity.backlog == 0;
  };
  if (is_complete && std::ranges::all_of(rows_, has_all)) delivered_ = status.position;
  whole_ = std::move(status);
}

void MetricsTracker::tick(Clock::time_point now) {
  constexpr double smoothing_seconds = 2;
  const double elapsed = std::chrono::duration<double>(now - std::exchange(ticked_, now)).count();
  const double weight = 1 - std::exp(-elapsed / smoothing_seconds);
  for (auto& [key, row] : rows_) {
    const std::uint64_t count = row.earlier.rows + row.earlier.changes + row.latest.rows_copied +
                                row.latest.changes_applied;
    const auto added = static_cast<double>(count - std::exchange(row.count_at_tick, count));
    row.per_second += weight * (added / elapsed - row.per_second);
    if (row.per_second < 0.05) row.per_second = 0;
  }
}

EntityMetrics MetricsTracker::metrics_of(const Row& row) const {
  EntityStatus status = row.latest;
  if (!row.is_observed) {
    status.state = EntityStatus::State::hold;
    status.reason = row.hold == Hold::none ? Hold::starting : row.hold;
    status.problem.reset();
    status.wait.reset();
    status.lag.reset();
  }
  if (status.state == EntityStatus::State::hold && status.reason == Hold::starting &&
      whole_.problem) {
    status.state = EntityStatus::State::error;
    status.problem = whole_.problem;
  }
  if (!row.is_observed || is_at_rest(status)) status.quarantined = row.quarantined;
  if (is_at_rest(status) && !status.problem) status.problem = row.question;
  status.rows_copied += row.earlier.rows;
  status.rows_expected += row.earlier.rows;
  status.changes_applied += row.earlier.changes;
  status.conflicts += row.earlier.conflicts;
  status.schema_changes += row.earlier.schema_changes;
  if (!status.wait && !is_at_rest(status)) status.wait = whole_.wait;
  if (status.wait) status.warnings.insert(status.warnings.begin(), *status.wait);
  status.attention =
      std::max(attention_of(status), doubt_about(status, Clock::now() - row.progressed_at));
  return {std::move(status), row.per_second, row.copy_began};
}

Metrics MetricsTracker::metrics(std::span<const EntityKey> chosen) const {
  Metrics all{.whole = whole_, .delivered = delivered_};
  all.entities.reserve(chosen.size());
  for (const EntityKey& key : chosen) all.entities.push_back(metrics_of(rows_.at(key)));
  return all;
}

std::vector<EntityKey> MetricsTracker::keys() const {
  std::vector<EntityKey> all;
  for (const auto& [key, row] : rows_) all.push_back(key);
  return all;
}

}  // namespace rowtide
