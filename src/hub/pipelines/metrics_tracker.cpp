#include "hub/pipelines/metrics_tracker.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/safety/approval.h"

namespace rowtide::supervisor {
namespace {

using State = EntityStatus::State;

bool is_resting(const EntityStatus& status) {
  return status.state == State::hold && status.reason != "starting" &&
         status.reason != "schema change" && status.reason != "approval";
}

int gravity(const EntityStatus& status) {
  if (status.state == State::error) return 5;
  if (is_resting(status)) return 0;
  if (status.state == State::hold) return status.problem ? 4 : 2;
  return status.state == State::copying ? 3 : 1;
}

}  // namespace

State Metrics::health() const {
  if (whole.problem) return is_approval_problem(whole.problem) ? State::hold : State::error;
  const auto worst = std::ranges::max_element(
      entities, {}, [](const EntityMetrics& entity) { return gravity(entity.status); });
  return worst == entities.end() ? State::hold : worst->status.state;
}

double Metrics::per_second() const {
  double sum = 0;
  for (const EntityMetrics& entity : entities) sum += entity.per_second;
  return sum;
}

std::chrono::milliseconds Metrics::lag() const {
  std::chrono::milliseconds most{0};
  for (const EntityMetrics& entity : entities) {
    if (!is_resting(entity.status)) most = std::max(most, entity.status.lag);
  }
  return most;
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
  } else if (status.state == State::active) {
    row.copy_began = row.earlier.rows + status.rows_copied;
  }
  // What gathers during a copy is not late yet.
  if (status.backlog == 0 || status.state == State::copying) {
    row.stalled_since.reset();
  } else if (!row.stalled_since || status.checkpoint != row.latest.checkpoint) {
    row.stalled_since = Clock::now();
  }
  row.latest = std::move(status);
  row.is_told = true;
}

void MetricsTracker::observe(PipelineStatus status, bool is_complete) {
  for (auto& [key, row] : rows_) row.is_told = false;
  for (EntityStatus& entity : std::exchange(status.entities, {})) {
    Row& row = rows_[{entity.table, entity.target}];
    take(row, std::move(entity));
  }
  if (is_complete) std::erase_if(rows_, [](const auto& entry) { return !entry.second.is_told; });
  const auto has_all = [](const auto& entry) {
    const EntityStatus& entity = entry.second.latest;
    return entity.state == State::active && entity.backlog == 0;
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
  if (now - sampled_ < sample_interval) return;
  sampled_ = now;
  const Metrics all = metrics();
  history_.push_back(
      {hub::now(), all.per_second(), all.lag(), whole_.journal_bytes, whole_.slot_bytes});
  if (std::cmp_greater(history_.size(), history_length / sample_interval)) history_.pop_front();
}

EntityMetrics MetricsTracker::metrics_of(const Row& row) const {
  using std::chrono::milliseconds;
  EntityStatus status = row.latest;
  if (!row.is_told) {
    status.state = State::hold;
    status.reason = row.hold.empty() ? "starting" : row.hold;
    status.problem.reset();
  }
  if (status.state == State::hold && status.reason == "starting" && whole_.problem) {
    status.state = State::error;
    status.problem = whole_.problem;
  }
  if (!row.is_told || is_resting(status)) status.quarantined = row.quarantined;
  if (is_resting(status) && !status.problem) status.problem = row.question;
  status.rows_copied += row.earlier.rows;
  status.rows_expected += row.earlier.rows;
  status.changes_applied += row.earlier.changes;
  status.conflicts += row.earlier.conflicts;
  status.schema_changes += row.earlier.schema_changes;
  status.lag = std::max(status.lag, milliseconds(0));
  if (row.stalled_since && !is_resting(status)) {
    status.lag += std::chrono::floor<std::chrono::seconds>(Clock::now() - *row.stalled_since);
  }
  return {std::move(status), row.per_second, row.copy_began};
}

Metrics MetricsTracker::metrics() const {
  Metrics all{.whole = whole_, .delivered = delivered_};
  all.entities.reserve(rows_.size());
  for (const auto& [key, row] : rows_) all.entities.push_back(metrics_of(row));
  return all;
}

std::vector<EntityKey> MetricsTracker::keys() const {
  std::vector<EntityKey> all;
  for (const auto& [key, row] : rows_) all.push_back(key);
  return all;
}

}  // namespace rowtide::supervisor
