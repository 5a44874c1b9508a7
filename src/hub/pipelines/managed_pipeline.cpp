#include "hub/pipelines/managed_pipeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "api/server/route.h"
#include "base/log.h"
#include "engine/pipeline/operations.h"
#include "engine/pipeline/release.h"
#include "engine/safety/approval.h"
#include "hub/pipelines/requests.h"
#include "hub/pipelines/scheduled_jobs.h"
#include "hub/pipelines/steering.h"
#include "hub/pipelines/tree.h"

namespace rowtide::supervisor {
namespace {

// A reply then tells how a start went, unless that takes long.
constexpr std::chrono::seconds patience_for_start{10};

bool any_job(const Job& /*job*/) { return true; }

bool has_any_of(const Job& job, const std::set<EntityKey>& keys) {
  return std::ranges::any_of(keys,
                             [&](const EntityKey& key) { return job.entities.contains(key); });
}

}  // namespace

ManagedPipeline::ManagedPipeline(PipelineSpec spec, hub::Hub& hub, LoadContext context)
    : name_(spec.name),
      hub_(hub),
      context_(std::move(context)),
      own_state_(hub.state_of(name_)),
      state_(*own_state_),
      spec_(std::make_shared<PipelineSpec>(std::move(spec))),
      scheduler_(name_, hub, [this](const ScheduleConfig& schedule, Stop stop) {
        return perform_schedule(*this, schedule, stop);
      }) {
  state_.clock();  // Made here, before several threads ask for it.
}

ManagedPipeline::~ManagedPipeline() {
  scheduler_.halt();
  mailbox_ = {};
  jobs_.cancel(any_job);
}

std::shared_ptr<const PipelineSpec> ManagedPipeline::spec() const {
  const std::lock_guard lock(mutex_);
  return spec_;
}

// A job that waits for its turn must notice that whoever has the turn is cancelling it.
ManagedPipeline::Turn ManagedPipeline::take_turn(Stop stop) {
  Turn turn(turn_, std::defer_lock);
  while (!turn.try_lock()) sleep_for(std::chrono::milliseconds(5), stop);
  if (is_removed_) throw hub::not_found("pipeline", name_);
  if (is_retired_) {
    throw http::Refusal(503, {.code = "cluster.moving",
                              .summary = fmt::format("{} is moving to another hub.", name_),
                              .fix = "Send the request again.",
                              .retry = Retry::with_backoff});
  }
  return turn;
}

Draft ManagedPipeline::draft() { return draft_of(*spec()); }

Loaded ManagedPipeline::connections() const {
  return policy().load(with_secrets(spec()->definition, context_.connectors), read_connections);
}

LoadPolicy ManagedPipeline::policy() const { return {context_, hub::load_allowances(*hub_.store)}; }

Draft ManagedPipeline::draft_of(PipelineSpec spec) {
  std::vector<EntityRecord> records = state_.store().entities();
  std::set<TableName> tables;
  std::unique_lock lock(mutex_);
  observe();
  for (const EntityKey& key : tracker_.keys()) tables.insert(key.table);
  lock.unlock();
  if (tables.empty()) {
    for (const EntityRecord& record : records) tables.insert(record.table);
  }
  return {std::move(spec), policy(), std::move(records), std::move(tables)};
}

std::optional<Draft> ManagedPipeline::draft_if_loadable() {
  if (spec()->revision == 0) return std::nullopt;
  try {
    return draft();
  } catch (const Error&) {
    return std::nullopt;
  }
}

void ManagedPipeline::resume(Stop stop) {
  const Turn turn = take_turn(stop);
  jobs_.cancel(any_job);
  run_as_saved();
}

void ManagedPipeline::show(StatusSnapshot snapshot) {
  is_retired_ = true;
  const std::lock_guard lock(mutex_);
  shown_ = std::move(snapshot);
}

void ManagedPipeline::retire() {
  is_retired_ = true;
  scheduler_.halt();
  const Turn turn(turn_);
  jobs_.cancel(any_job);
  halt();
}

void ManagedPipeline::reconsider(const hub::Allowances& allowances, Stop stop) {
  if (const std::lock_guard lock(mutex_); shown_ || allowances_ == Json(allowances)) return;
  const Turn turn = take_turn(stop);
  std::unique_lock lock(mutex_);
  const Json before = std::exchange(allowances_, allowances);
  lock.unlock();
  const bool is_as_confined =
      before.is_object() && before.at("hub_identity") == allowances.hub_identity;
  if (runner_ && is_as_confined && draft_if_loadable()) return;
  jobs_.cancel(any_job);
  run_as_saved();
}

void ManagedPipeline::run_as_saved() {
  try {
    const Draft saved = draft();
    run(saved);
    scheduler_.set(saved.config().schedules, hub::now());
  } catch (const std::exception& failure) {
    halt();
    log::error(name_, problem_of(failure));
    const std::lock_guard lock(mutex_);
    load_problem_ = problem_of(failure);
    if (load_problem_->retry == Retry::with_backoff) allowances_ = nullptr;  // See reconsider().
  }
}

Draft ManagedPipeline::draft_with(Submission submission, std::optional<std::uint64_t> revision) {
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

void ManagedPipeline::replace(Replacement replacement, Stop stop) {
  const Turn turn = take_turn(stop);
  Draft after = draft_with(std::move(replacement.submission), replacement.revision);
  if (!state_.try_lock()) {
    throw http::Refusal(409, {.code = "state.locked",
                              .summary = fmt::format("Another process is running {}.", name_),
                              .fix = "Stop that process, or give this pipeline another name."});
  }
  if (replacement.connector) after.set_connector(*replacement.connector);
  const bool copies = replacement.starts && !after.config().follows;
  if (replacement.starts && !copies) start_new(after);
  if (copies) after.look_for_tables(stop);
  const auto to_copy = copies ? first_copies(after, replacement.emptying) : std::set<EntityKey>();
  const std::optional<Draft> before = draft_if_loadable();
  commit(before ? &*before : nullptr, after, replacement.emptying, stop);
  if (!to_copy.empty()) launch_copy(after, to_copy);
}

void ManagedPipeline::change(const Edit& edit, Emptying emptying, Stop stop) {
  const Turn turn = take_turn(stop);
  const Draft before = draft();
  Draft after = draft();
  edit(after);
  commit(&before, after, emptying, stop);
}

void ManagedPipeline::pause(const Selectors& selectors, Stop stop) {
  Chosen chosen;
  change([&](Draft& draft) { supervisor::pause(draft, chosen = draft.choose(selectors)); },
         Emptying::unconfirmed, stop);
  jobs_.cancel(
      [&](const Job& job) { return job.kind == "copy" && has_any_of(job, chosen.entities); });
}

void ManagedPipeline::commit(const Draft* before, Draft& after, Emptying emptying, Stop stop) {
  review_and_save(before, after, emptying, stop);
  scheduler_.set(after.config().schedules, hub::now());
  carry_out(before, after, stop);
}

void ManagedPipeline::review_and_save(const Draft* before, Draft& after, Emptying emptying,
                                      Stop stop) {
  review(before, after, emptying, state_, stop);
  auto next = std::make_shared<PipelineSpec>(after.spec());
  const Definition& earlier = spec_->definition;
  if (!tree::equal(earlier.document, next->definition.document) ||
      earlier.secrets != next->definition.secrets) {
    ++next->revision;
  }
  throw_if_stopped(stop);
  save(std::move(next));
}

void ManagedPipeline::save(std::shared_ptr<const PipelineSpec> spec) {
  state_.confirm_lock();
  hub_.pipelines.save(to_saved(*spec));
  const std::lock_guard lock(mutex_);
  spec_ = std::move(spec);
}

void ManagedPipeline::carry_out(const Draft* before, const Draft& after, Stop stop) {
  if (before != nullptr && have_same_systems(*before, after) &&
      allowances_ == Json(after.policy().allowances)) {
    const std::set<EntityKey> disturbed = disturbed_entities(*before, after);
    jobs_.cancel([&](const Job& job) { return has_any_of(job, disturbed); });
    if (revise(after, stop)) {
      track_saved_state(after.entities_in(disturbed));
      return;
    }
  } else {
    jobs_.cancel(any_job);
  }
  run(after);
  runner_->await(patience_for_start, stop);
}

// Returns whether the running pipeline could take the change.
bool ManagedPipeline::revise(const Draft& after, Stop stop) {
  RunningPipeline* pipeline = runner_ ? runner_->pipeline() : nullptr;
  if (pipeline == nullptr) return false;
  {
    const std::lock_guard lock(mutex_);
    observe();
    tracker_.expect(after.entities());
    is_revising_ = true;
  }
  bool is_revised = false;
  try {
    const auto release = [this](const Entity& entity) {
      jobs_.cancel([&](const Job& job) { return job.entities.contains(entity.key()); });
    };
    is_revised = pipeline->revise(after.config(), release, stop);
  } catch (const std::exception& failure) {
    log::error(name_, problem_of(failure));
  }
  const std::lock_guard lock(mutex_);
  is_revising_ = false;
  return is_revised;
}

void ManagedPipeline::run(const Draft& draft) {
  halt();
  {
    const std::lock_guard lock(mutex_);
    tracker_.expect(draft.entities());
    load_problem_.reset();
    labels_ = draft.config().labels;
    allowances_ = draft.policy().allowances;
    runner_ = std::make_unique<Runner>(draft.loaded(), state_);
  }
  track_saved_state(draft.entities());
  if (mailbox_.joinable() || !state_.takes_requests()) return;
  mailbox_ =
      serve_requests(state_.store(), [this](const auto& action, const auto& tables, Stop stop) {
        return answer(action, tables, stop);
      });
}

void ManagedPipeline::halt() {
  jobs_.cancel([](const Job& job) { return job.uses_lanes; });
  std::unique_lock lock(mutex_);
  observe();
  const std::unique_ptr<Runner> ending = std::move(runner_);
  lock.unlock();
}

Released ManagedPipeline::drop_state(Force force, Stop stop) {
  jobs_.cancel(any_job);
  halt();
  try {
    state_.lock();
    // A slot of that name is somebody else's unless the pipeline has a record of it.
    if (state_.store().pipeline()) {
      Released released = drop_pipeline(draft().config(), state_, stop);
      for (const std::string& line : released.left) log::info(name_, "Left alone: " + line);
      return released;
    }
    const Draft last = draft();
    auto removed = release_targets(last.config(), last.systems(), state_.store().entities(), stop);
    state_.remove();
    return {std::move(removed)};
  } catch (const std::exception& failure) {
    if (force == Force::no || !state_.try_lock()) {
      run_as_saved();
      throw;
    }
    log::warn(name_, problem_of(failure));
    state_.remove();
    return {};
  }
}

Released ManagedPipeline::remove(Force force, Stop stop) {
  const Turn turn = take_turn(stop);
  Released released = drop_state(force, stop);
  hub_.pipelines.remove(name_);
  is_removed_ = true;
  scheduler_.forget();
  mailbox_ = {};
  return released;
}

void ManagedPipeline::reset(const Edit& edit, Stop stop) {
  const Turn turn = take_turn(stop);
  const Draft before = draft();
  Draft after = draft();
  edit(after);
  const std::shared_ptr<const PipelineSpec> earlier = spec();
  // A dropped slot cannot be put back, so all else that can fail comes first.
  review_and_save(&before, after, Emptying::unconfirmed, stop);
  try {
    drop_state(Force::no, stop);
  } catch (...) {
    save(earlier);
    run_as_saved();
    throw;
  }
  {
    const std::lock_guard lock(mutex_);
    tracker_.forget_position();
  }
  scheduler_.set(after.config().schedules, hub::now());
  carry_out(&before, after, stop);
}

void ManagedPipeline::track_saved_state(const std::vector<Entity>& entities) {
  std::map<std::string, std::optional<Problem>> questions;
  for (const EntityRecord& record : state_.store().entities()) {
    questions[record.id] = open_questions(record);
  }
  for (const Entity& entity : entities) {
    const std::size_t rows = state_.store().quarantine(entity.id).size();
    const std::lock_guard lock(mutex_);
    tracker_.set_quarantined(entity.key(), rows);
    tracker_.set_question(entity.key(), questions[entity.id]);
  }
}

void ManagedPipeline::observe() {
  const RunningPipeline* pipeline = runner_ ? runner_->pipeline() : nullptr;
  PipelineStatus status;
  if (pipeline != nullptr) {
    status = pipeline->status();
  } else {
    status.problem = runner_ ? runner_->problem() : load_problem_;
  }
  for (const auto& [copy, number] : copies_) {
    std::map<EntityKey, EntityStatus> copying;
    for (EntityStatus& one : copy->statuses()) copying[{one.table, one.target}] = std::move(one);
    std::erase_if(status.entities, [&](const EntityStatus& held) {
      return copying.contains({held.table, held.target});
    });
    for (auto& [key, one] : copying) {
      if (one.reason == "new") one.reason = "starting";
      one.lane = number;
      status.entities.push_back(std::move(one));
    }
  }
  tracker_.observe(std::move(status), pipeline != nullptr && !is_revising_);
}

Metrics ManagedPipeline::metrics() {
  const std::lock_guard lock(mutex_);
  if (shown_) return shown_->metrics;
  observe();
  return tracker_.metrics();
}

void ManagedPipeline::tick() {
  const std::lock_guard lock(mutex_);
  observe();
  tracker_.tick(MetricsTracker::Clock::now());
}

std::map<std::string, std::string> ManagedPipeline::labels() const {
  const std::lock_guard lock(mutex_);
  return shown_ ? shown_->labels : labels_;
}

std::vector<Job> ManagedPipeline::recent_jobs() const {
  if (const std::lock_guard lock(mutex_); shown_) return shown_->jobs;
  return jobs_.all();
}

std::vector<Sample> ManagedPipeline::history() const {
  const std::lock_guard lock(mutex_);
  return {tracker_.history().begin(), tracker_.history().end()};
}

}  // namespace rowtide::supervisor
