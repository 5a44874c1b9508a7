#include "hub/pipelines/stored_pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "hub/errors.h"
#include "hub/pipelines/namesakes.h"

namespace rowtide::supervisor {

void Turns::End::operator()(Turns* turns) const {
  const Lock lock(turns->mutex_);
  turns->is_taken_ = false;
  turns->ended_.notify_all();
}

Turns::Turn Turns::take_even_if_closed(Stop stop) {
  Lock lock(mutex_);
  if (!ended_.wait(lock, stop, [this]() REQUIRES(mutex_) { return !is_taken_; })) throw Cancelled{};
  is_taken_ = true;
  return Turn(this);
}

Turns::Turn Turns::take(Stop stop) {
  Turn turn = take_even_if_closed(stop);
  if (status() == Status::open) return turn;
  if (status() == Status::removed) throw hub::not_found("pipeline", pipeline_);
  throw hub::Unavailable({.code = "cluster.moving",
                          .summary = fmt::format("{} is moving to another hub.", pipeline_),
                          .fix = "Send the request again.",
                          .retry = Retry::with_backoff});
}

void Turns::close(Status reason) {
  const Lock lock(mutex_);
  status_ = std::max(status_, reason);
}

Turns::Status Turns::status() const {
  const Lock lock(mutex_);
  return status_;
}

StoredPipeline::StoredPipeline(PipelineSpec spec, hub::Hub& hub, LoadContext context,
                               PipelineView& view)
    : name_(spec.name),
      hub_(hub),
      context_(std::move(context)),
      view_(view),
      state_(hub.state_of(name_)),
      spec_(std::make_shared<PipelineSpec>(std::move(spec))) {
  state_->clock();  // The first call creates it, and is not safe among several threads.
}

std::shared_ptr<const PipelineSpec> StoredPipeline::spec() const {
  const Lock lock(mutex_);
  return spec_;
}

Draft StoredPipeline::draft_of(PipelineSpec spec) const {
  std::vector<EntityRecord> records = state_->store().entities();
  std::set<TableName> tables = view_.tables();
  if (tables.empty()) {
    for (const EntityRecord& record : records) tables.insert(record.table);
  }
  return {std::move(spec), policy(), std::move(records), std::move(tables)};
}

std::optional<Draft> StoredPipeline::draft_if_loadable() const {
  if (spec()->revision == 0) return std::nullopt;
  try {
    return draft();
  } catch (const Error&) {
    return std::nullopt;
  }
}

Draft StoredPipeline::draft_with(Submission submission,
                                 std::optional<std::uint64_t> revision) const {
  PipelineSpec next = *spec();
  require_revision(next, revision);
  next.definition = define(std::move(submission), next.definition, policy());
  Draft after = draft_of(std::move(next));
  if (after.config().name != name_) {
    refuse_config("config.bad_name", fmt::format("The pipeline's `name` must be {}.", name_),
                  "A pipeline cannot be renamed. Make another, and delete this one.");
  }
  return after;
}

Loaded StoredPipeline::connections() const {
  return policy().load(with_secrets(spec()->definition, context_.connectors), read_connections);
}

void StoredPipeline::require_no_namesake(const Draft* before, const Draft& after) const {
  std::vector<PipelineSpec> all;
  for (const hub::SavedPipeline& saved : hub_.pipelines.all()) {
    if (spec()->revision == 0) require_distinct_names(name_, saved.name);
    all.push_back(spec_of(saved));
  }
  require_own_objects(before == nullptr ? nullptr : &before->config(), after.config(), all,
                      after.policy());
}

void StoredPipeline::save(PipelineSpec spec) {
  state_->confirm_lock();
  hub_.pipelines.save(to_saved(spec));
  const Lock lock(mutex_);
  spec_ = std::make_shared<PipelineSpec>(std::move(spec));
}

void StoredPipeline::remove() {
  hub_.pipelines.remove(name_);
  turns_.close(Turns::Status::removed);
}

}  // namespace rowtide::supervisor
