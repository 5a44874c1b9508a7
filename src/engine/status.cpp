#include "engine/status.h"

#include "engine/safety/approval.h"

namespace rowtide {

bool is_at_rest(const EntityStatus& status) {
  return status.state == EntityStatus::State::hold && status.reason != Hold::starting &&
         status.reason != Hold::schema_change && status.reason != Hold::approval;
}

Attention attention_of(const EntityStatus& status) {
  if (status.state == EntityStatus::State::error) return Attention::error;
  if (is_approval_problem(status.problem)) return Attention::approval;
  if (status.state == EntityStatus::State::hold && status.reason == Hold::schema_change)
    return Attention::schema_change;
  if (status.quarantined > 0) return Attention::quarantine;
  if (status.wait) return Attention::waiting;
  if (status.lag >= worrying_lag + status.least_interval) return Attention::behind;
  return Attention::none;
}

void show_pipeline_problem(const Problem& problem, EntityStatus& status) {
  if (status.state == EntityStatus::State::hold || status.problem) return;
  status.state = EntityStatus::State::error;
  status.problem = problem;
}

}  // namespace rowtide
