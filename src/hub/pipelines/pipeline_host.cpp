#include "hub/pipelines/pipeline_host.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <utility>

#include "base/log.h"
#include "engine/pipeline/removal.h"
#include "engine/safety/approval.h"
#include "hub/errors.h"
#include "hub/pipelines/job_scope.h"
#include "hub/pipelines/reports.h"
#include "hub/pipelines/requests.h"
#include "hub/pipelines/review.h"
#include "hub/pipelines/running_entities.h"

namespace rowtide::supervisor {
namespace {

// An entity that is on hold never catches up. One that only takes copies is not meant to, so it
// counts only if nothing else was chosen.
void add_held_entities(Json& result, const std::vector<Entity>& held) {
  const bool any_runs = !result.at("entities").empty();
  for (const Entity& entity : held) {
    if (any_runs && entity.desired.hold == Hold::copied) continue;
    EntityStatus status{.table = entity.config.table,
                        .target = entity.config.target,
                        .to = entity.to,
                        .reason = entity.desired.hold};
    status.problem =
        Problem{.code = "entity.on_hold",
                .summary = fmt::format("{} is on hold, so it cannot catch up.", entity.id),
                .fix = "Start it first, or name only other tables."};
    result["entities"].push_back(status);
    result["ok"] = false;
  }
}

}  // namespace

PipelineHost::PipelineHost(StoredPipeline& stored, PipelineView& view, hub::Hub& hub,
                           CronScheduler::Perform perform_schedule)
    : stored_(stored),
      state_(stored.state()),
      view_(view),
      records_(stored.name(), view, hub),
      scheduler_(stored.name(), hub, std::move(perform_schedule)) {
  view_.update([this](PipelineView::Local& local) { local.jobs = &jobs_; });
}

PipelineHost::~PipelineHost() {
  scheduler_.halt();
  answering_ = {};
  jobs_.halt();
}

void PipelineHost::tick() {
  scheduler_.tick(hub::now());
  if (const std::optional<Metrics> metrics = view_.tick()) records_.observe(*metrics);
}

void PipelineHost::restart(Stop stop) {
  const Turns::Turn turn = stored_.turns().take(stop);
  run_as_saved();
}

void PipelineHost::reconsider(const hub::Allowances& allowances, Stop stop) {
  if (stored_.turns().status() != Turns::Status::open || loaded_under() == Json(allowances)) return;
  const Turns::Turn turn = stored_.turns().take(stop);
  const Json before = loaded_under();
  set_loaded_under(allowances);
  const bool is_as_confined =
      before.is_object() && before.at("hub_identity") == allowances.hub_identity;
  if (!runner_ || !is_as_confined || !stored_.draft_if_loadable()) run_as_saved();
}

Json PipelineHost::loaded_under() const {
  const Lock lock(mutex_);
  return loaded_under_;
}

void PipelineHost::set_loaded_under(Json allowances) {
  const Lock lock(mutex_);
  loaded_under_ = std::move(allowances);
}

void PipelineHost::retire() {
  stored_.turns().close(Turns::Status::moving);
  scheduler_.halt();
  history().halt();
  const Turns::Turn turn = stored_.turns().take_even_if_closed({});
  jobs_.halt();
  halt();
}

void PipelineHost::run_as_saved() {
  jobs_.cancel_all();
  try {
    records_.resume();
    const Draft saved = stored_.draft();
    run(saved);
    scheduler_.set(saved.config().schedules, hub::now());
  } catch (const std::exception& failure) {
    halt();
    const Problem problem = problem_of(failure);
    log::error(stored_.name(), problem);
    view_.update([&](PipelineView::Local& local) { local.load_problem = problem; });
    // The next reconsider() then tries again.
    if (problem.retry == Retry::with_backoff) set_loaded_under(nullptr);
  }
}

void PipelineHost::carry_out(const Draft* before, const Draft& after, Stop stop) {
  if (!records_.is_resumed() && stored_.spec()->revision == 1 && before == nullptr) {
    scheduler_.clear();
    records_.disown_namesake();
  }
  records_.resume();
  scheduler_.set(after.config().schedules, hub::now());
  const auto outdate_findings = [&] {
    if (before != nullptr) records_.outdate(*before, after);
  };
  if (before != nullptr && have_same_systems(*before, after) &&
      loaded_under() == Json(after.policy().allowances)) {
    const std::set<EntityKey> disturbed = disturbed_entities(*before, after);
    jobs_.cancel([&](const Job& job) { return has_any_of(job, disturbed); });
    outdate_findings();
    if (revise(after, stop)) {
      show_saved_state(after.entities_in(disturbed));
      return;
    }
  } else {
    jobs_.cancel_all();
    outdate_findings();
  }
  run(after);
  // The wait lets the reply to the change say how the start went, unless that takes long.
  runner_->await(std::chrono::seconds(10), stop);
}

// Returns whether the running pipeline could take the change without a restart.
bool PipelineHost::revise(const Draft& after, Stop stop) {
  RunningPipeline* pipeline = runner_ ? runner_->pipeline() : nullptr;
  if (pipeline == nullptr) return false;
  view_.update([&](PipelineView::Local& local) {
    local.tracker.expect(after.entities());
    local.is_revising = true;
  });
  bool is_revised = false;
  try {
    const auto release = [this](const Entity& entity) {
      jobs_.cancel([&](const Job& job) { return job.entities.contains(entity.key()); });
    };
    is_revised = pipeline->revise(after.config(), release, stop);
  } catch (const std::exception& failure) {
    log::error(stored_.name(), problem_of(failure));
  }
  view_.update([](PipelineView::Local& local) { local.is_revising = false; });
  return is_revised;
}

void PipelineHost::run(const Draft& draft) {
  halt();
  set_loaded_under(draft.policy().allowances);
  loaded_ = draft.loaded();
  runner_ = std::make_unique<Runner>(loaded_->config, state_);
  view_.update([&](PipelineView::Local& local) {
    local.tracker.expect(draft.entities());
    local.load_problem.reset();
    local.labels = draft.config().labels;
    local.runner = runner_.get();
  });
  runner_->start_in_background();
  show_saved_state(draft.entities());
  Mailbox* mailbox = state_.store().mailbox();
  if (mailbox == nullptr || answering_.joinable()) return;
  answering_ = serve_requests(*mailbox, std::bind_front(&PipelineHost::answer, this));
}

void PipelineHost::halt() {
  jobs_.cancel([](const Job& job) { return job.uses_lanes; });
  view_.update([](PipelineView::Local& local) { local.runner = nullptr; });
  runner_.reset();
  loaded_.reset();
}

Released PipelineHost::drop_state(Force force, Stop stop) {
  jobs_.cancel_all();
  halt();
  Released released;
  try {
    state_.lock();
    const Draft last = stored_.draft();
    // With no record of a start, a slot that has the pipeline's name is somebody else's.
    released = state_.store().pipeline() ? drop_pipeline(last.config(), state_, stop)
                                         : abandon_pipeline(last.config(), state_, stop);
  } catch (const std::exception& failure) {
    if (force == Force::no || !state_.try_lock()) {
      run_as_saved();
      throw;
    }
    log::warn(stored_.name(), problem_of(failure));
    const std::optional<Draft> last = stored_.draft_if_loadable();
    released = last ? abandon_pipeline(last->config(), state_, stop) : abandon_state(state_);
  }
  for (const std::string& line : released.left) log::info(stored_.name(), "Left alone: " + line);
  view_.update([](PipelineView::Local& local) { local.tracker.forget_position(); });
  return released;
}

void PipelineHost::forget() {
  scheduler_.forget();
  answering_ = {};
  records_.forget();
}

// An entity on hold has no lane to report its quarantine or its open question, so the view gets
// both from the store.
void PipelineHost::show_saved_state(const std::vector<Entity>& entities) {
  std::map<std::string, std::optional<Problem>> questions;
  for (const EntityRecord& record : state_.store().entities()) {
    questions[record.id] = open_questions(record);
  }
  std::map<std::string, std::size_t> rows;
  for (const Entity& one : entities) rows[one.id] = state_.store().quarantine(one.id).size();
  view_.update([&](PipelineView::Local& local) {
    for (const Entity& one : entities) {
      local.tracker.set_quarantined(one.key(), rows[one.id]);
      local.tracker.set_question(one.key(), questions[one.id]);
    }
  });
}

RunningPipeline& PipelineHost::running(Stop stop) {
  if (runner_) runner_->await(std::chrono::seconds(30), stop);
  if (runner_ && runner_->pipeline() != nullptr) return *runner_->pipeline();
  if (const auto problem = view_.metrics().whole.problem) throw hub::Conflict(*problem);
  throw Busy({.code = "pipeline.starting",
              .summary = fmt::format("{} is still starting.", stored_.name()),
              .fix = "Try again in a moment."});
}

void PipelineHost::find_new_tables(Stop stop) {
  RunningPipeline* pipeline = runner_ ? runner_->pipeline() : nullptr;
  if (pipeline != nullptr) supervisor::find_new_tables(*pipeline, stop);
}

Job PipelineHost::start_job(const std::string& action, const Selectors& selectors, Stop stop) {
  const Turns::Turn turn = stored_.turns().take(stop);
  find_new_tables(stop);
  const Draft draft = stored_.draft();
  const std::set<EntityKey> keys = draft.choose(selectors).entities;
  std::vector<Entity> held = draft.entities_in(keys);
  if (action == "resync") require_hold(held, false);
  const bool any_runs = std::erase_if(held, std::not_fn(&Entity::is_held)) > 0;
  Job job{.kind = action,
          .entities = keys,
          .uses_lanes = any_runs || action == "resync" || action == "wait"};
  RunningPipeline* pipeline = job.uses_lanes ? &running(stop) : nullptr;
  std::set<EntityKey> in_scope = keys;
  if (job.only_waits()) {
    for (const Entity& entity : held) in_scope.erase(entity.key());
  }
  auto scope = std::make_shared<JobScope>(draft, in_scope, pipeline, state_);

  return jobs_.start(std::move(job), [=, this](Stop job_stop) {
    if (action == "resync" || action == "repair" || action == "retry") records_.outdate(keys);
    if (action == "resync") return resync_and_wait(*pipeline, scope->entities(), job_stop);
    Json result;
    if (action == "wait") {
      result = catch_up_and_report(*pipeline, scope->entities(), job_stop);
      add_held_entities(result, held);
    } else if (const auto consent = consent_of(action)) {
      std::vector<Answered> questions = list_questions(state_.store(), {}, *consent);
      std::erase_if(questions, [&](const Answered& one) { return !keys.contains(one.entity); });
      result = approve_and_wait(pipeline, state_.store(), questions, *consent, job_stop);
    } else {
      if (scope->offline() != nullptr) scope->offline()->resolve(job_stop);
      result = perform(action, *scope, scope->entities(), state_, job_stop);
    }
    show_saved_state(held);
    return result;
  });
}

Job PipelineHost::launch_copy(const Draft& draft, std::set<EntityKey> keys, AfterCopy after_copy) {
  auto scope = std::make_shared<JobScope>(draft, keys, nullptr, state_);
  auto copy = [this, scope, keys, finish = std::move(after_copy)](Stop stop) -> Json {
    records_.outdate(keys);
    OfflineLanes* lanes = scope->offline();
    if (lanes == nullptr) return {{"ok", true}, {"entities", Json::array()}};
    view_.update([&](PipelineView::Local& local) { local.copies[lanes] = next_lane_number(); });
    const absl::Cleanup stop_showing = [&] {
      view_.update([&](PipelineView::Local& local) { local.copies.erase(lanes); });
    };
    const bool ok = lanes->copy_once(stop);
    const std::vector<EntityStatus> statuses = lanes->statuses();
    finish(statuses, stop);
    std::vector<Entity> entities;
    for (const Entity* entity : lanes->entities()) entities.push_back(*entity);
    show_saved_state(entities);
    return {{"ok", ok}, {"entities", statuses}};
  };
  return jobs_.start({.kind = "copy", .entities = std::move(keys)}, std::move(copy));
}

// Runs, as a job, the request of a command that has found the pipeline locked by this hub.
Json PipelineHost::answer(const std::string& action, const std::vector<TableName>& tables,
                          Stop stop) {
  if (action == "entities") {
    const Turns::Turn turn = stored_.turns().take(stop);
    find_new_tables(stop);
    const Draft draft = stored_.draft();
    std::vector<const Entity*> entities;
    for (const Entity& entity : draft.entities()) entities.push_back(&entity);
    return describe_entities(draft.config(), entities);
  }
  Selectors selectors;
  for (const TableName& table : tables) selectors.push_back({table});
  const std::string id = start_job(action, selectors, stop).id;
  const absl::Cleanup end_abandoned_wait = [&] {
    jobs_.cancel([&](const Job& one) { return one.id == id && one.only_waits(); });
  };
  const Job job = jobs_.await(id, stop);
  if (job.result) return *job.result;
  if (!job.problems.empty()) throw Error(job.problems);
  throw Error({.code = "job.cancelled",
               .summary = "The job was cancelled, or its entities were changed on the hub.",
               .fix = "Run the command again."});
}

}  // namespace rowtide::supervisor
