#include "engine/pipeline/running_pipeline.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/log.h"
#include "base/threads.h"
#include "engine/pipeline/preflight.h"
#include "engine/pipeline/removal.h"
#include "engine/reload/hidden_edits.h"
#include "engine/rules/rule_keeper.h"
#include "engine/safety/recognition.h"
#include "engine/safety/target_watch.h"
#include "sdk/event_target.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;

constexpr auto trim_interval = 1s;
constexpr auto poll_interval = 3s;
constexpr auto watch_interval = 1s;
constexpr auto measure_interval = 500ms;

Store& locked_store(PipelineState& state) {
  state.lock();
  // Any requests were meant for an earlier process.
  if (Mailbox* mailbox = state.store().mailbox()) mailbox->clear_requests();
  return state.store();
}

void run_heartbeat_query(Source& source, const std::string& query, Stop stop) {
  if (query.empty()) return;
  if (StatementRunner* statements = source.statements()) return statements->execute(query, stop);
  throw Error({.code = "source.cannot_execute",
               .summary = "This source runs no statements.",
               .fix = "Remove `heartbeat.query`."});
}

// Runs a function after each pause of an interval. Capture and the lanes report outages, so only
// another kind of failure is logged as an error, once it has come twice in a row.
class Chore final : public Task {
 public:
  Chore(std::chrono::milliseconds interval, std::function<void(Stop)> work)
      : interval_(interval), work_(std::move(work)) {}

  Next step(bool /*long_turn*/, Stop stop) override {
    try {
      work_(stop);
      failures_ = 0;
    } catch (const std::exception& failure) {
      log::debug("pipeline", failure.what());
      const Problem problem = problem_of(failure);
      const bool counts = problem.retry != Retry::with_backoff && !stop.stop_requested();
      if (counts && ++failures_ == 2) log::error("pipeline", problem);
    }
    return {When::after_delay, interval_};
  }

 private:
  const std::chrono::milliseconds interval_;
  const std::function<void(Stop)> work_;
  int failures_ = 0;
};

}  // namespace

RunningPipeline::RunningPipeline(PipelineConfig config, PipelineState& state)
    : config_(std::move(config)),
      state_(state),
      store_(locked_store(state)),
      journal_(state.open_journal()),
      journal_limit_(config_.journal.max_size),
      systems_(config_, &state.clock()),
      retention_(*journal_),
      placement_(state.open_placement(*journal_, retention_, capture_)),
      monitor_(systems_.source(), store_),
      lanes_(config_, store_, *journal_, retention_, capture_, monitor_.lag(), *placement_,
             state.scratch()),
      capture_(systems_.source(), store_, monitor_, *journal_, retention_, config_.journal,
               config_.retry, lanes_),
      catalog_(systems_.source().catalog(), capture_, lanes_) {
  systems_.rules().keep_in(store_);
}

RunningPipeline::~RunningPipeline() {
  capture_thread_.request_stop();
  chore_scheduler_.request_stop();
  lanes_.stop();
  chore_scheduler_.stop();
  // After a failed start, entities may not have taken their places in the journal.
  if (!capture_thread_.joinable()) return;
  try {
    trim_journal();
  } catch (const std::exception& failure) {
    log::debug("pipeline", failure.what());
  }
}

void RunningPipeline::start(Starter starter, Stop stop) {
  const Lock lock(revising_);
  const std::optional<PipelineRecord> record = store_.pipeline();
  std::vector<Entity> entities;
  if (!record && starter == Starter::hub) entities = resolve_entities(config_, systems_, {}, stop);
  captures_ = record || starter == Starter::command || has_work(config_, entities);
  if (record) {
    start_again(*record, starter, stop);
  } else if (captures_) {
    start_first_time(stop);
  } else {
    for (Entity& entity : entities) lanes_.add({std::move(entity)});
  }
  if (captures_) {
    PipelineRecord saved = store_.pipeline().value_or(PipelineRecord{});
    saved.wildcards = wildcards_of(config_);
    store_.save_pipeline(saved);
  }

  every(poll_interval, std::bind_front(&RunningPipeline::poll_source, this));
  if (!captures_) return;
  capture_thread_ = start_thread(std::bind_front(&Capture::run, &capture_));
  every(trim_interval, [this](Stop) { trim_journal(); });
  every(watch_interval, std::bind_front(&SourceMonitor::probe, &monitor_), /*first=*/0ms);
  every(
      measure_interval, [this](Stop) { lanes_.measure_backlogs(); }, /*first=*/0ms);
  for (const auto& [name, watch] : systems_.watches())
    every(poll_interval, std::bind_front(&RunningPipeline::probe_if_stuck, this, name));
  every(watch_interval, std::bind_front(&RunningPipeline::reopen_if_replaced, this));
  start_heartbeats();
  lanes_.wake_new();
}

void RunningPipeline::every(std::chrono::milliseconds interval, std::function<void(Stop)> chore,
                            std::optional<std::chrono::milliseconds> first) {
  chores_.push_back(std::make_unique<Chore>(interval, std::move(chore)));
  chore_scheduler_.wake_after(*chores_.back(), first.value_or(interval));
}

// An idle lane would not notice that a server has been replaced, and so would not ask for approval.
void RunningPipeline::reopen_if_replaced(Stop stop) {
  bool is_replaced = monitor_.take_new_refusal();
  for (const auto& [name, watch] : systems_.watches()) {
    try {
      watch->confirm(stop);
    } catch (const Error& error) {
      log::debug(name, error.what());  // The target's lanes report the failure.
    }
    is_replaced |= watch->take_change();
  }
  if (is_replaced) lanes_.reopen([](const TableName& /*table*/) { return true; });
}

// Only a trim reads every page, so it may be the first to meet damage.
void RunningPipeline::trim_journal() {
  if (placement_->may_replay()) return;
  try {
    retention_.trim();
  } catch (const JournalDamaged& error) {
    log::error("journal", error.problem());
    throw;
  }
}

// A heartbeat tells consumers that the log is being read, so none goes out while it is not.
void RunningPipeline::start_heartbeats() {
  for (const TargetConfig& target : config_.targets) {
    EventTarget* events = systems_.target(target.name).events();
    if (events == nullptr || events->event_traits().heartbeat_interval == 0ms) continue;
    const auto beat = [this, events, name = target.name,
                       shown = std::optional<Problem>()](Stop stop) mutable {
      if (capture_.problem() || monitor_.refusal()) return;
      try {
        events->send_heartbeat(stop);
        run_heartbeat_query(systems_.source(), events->event_traits().heartbeat_query, stop);
        shown.reset();
      } catch (const Error& error) {
        if (std::exchange(shown, error.problem()) != error.problem()) {
          log::warn("heartbeat of " + name, error.problem());
        }
      }
    };
    every(events->event_traits().heartbeat_interval, beat);
  }
}

// Whether any entity is not on hold, or a table that a wildcard finds later would not be.
bool RunningPipeline::has_work(const PipelineConfig& config,
                               std::span<const Entity> entities) const {
  const auto is_open_wildcard = [&](const EntityConfig& entry) {
    const auto found = config.desired_states.find(key_of(entry, systems_.source()));
    return entry.is_wildcard() &&
           (found == config.desired_states.end() || found->second.hold == Hold::none);
  };
  return !std::ranges::all_of(entities, &Entity::is_held) ||
         std::ranges::any_of(config.entities, is_open_wildcard);
}

void RunningPipeline::start_first_time(Stop stop) {
  Preflight preflight =
      run_preflight(config_, systems_, state_, Purpose::follow, stop, Forecasts::left_out);
  if (auto failures = preflight.failures(Preflight::Scope::pipeline); !failures.empty()) {
    if (store_.entities().empty()) state_.remove();
    throw Error(std::move(failures));
  }
  for (const Preflight::Subject& system : preflight.systems) {
    for (const Problem& warning : problems_with(Check::Outcome::warning, system.checks)) {
      log::warn(system.name, warning);
    }
  }
  std::vector<Entity> entities;
  for (auto& plan : preflight.entities) {
    if (plan.table_plan && plan.table_plan->mapping.is_reloaded)
      capture_.note_reloaded(plan.entity.config.table);
    entities.push_back(std::move(plan.entity));
  }
  preflight = {};
  if (!config_.desired_states.empty()) {
    for (Entity& entity : resolve_entities(config_, systems_, {}, stop)) {
      if (entity.is_held()) entities.push_back(std::move(entity));
    }
  }

  store_.save_pipeline({.log_hold = ""});
  // Any records are from an earlier run with `follow: false`.
  std::vector<LaneSet::NewLane> new_lanes = new_lanes_for(entities, store_.entities());
  try {
    capture_.attach(stop);
  } catch (const Error&) {
    // A slot that could not be taken over still belongs to the other reader.
    ReplicationSlot* slot = systems_.source().log().slot();
    if (slot != nullptr && !systems_.source().traits().takes_over) {
      slot->release(saved_hold(store_), stop);
    }
    if (store_.entities().empty()) state_.remove();
    throw;
  }
  catalog_.poll(stop);
  for (LaneSet::NewLane& new_lane : new_lanes) {
    new_lane.is_checked = true;
    lanes_.add(std::move(new_lane));
  }
}

void RunningPipeline::start_again(const PipelineRecord& record, Starter starter, Stop stop) {
  const std::vector<EntityRecord> records = store_.entities();
  if (!records.empty()) note_lost_state(store_, false);
  listed_ = scan_tables(config_, systems_, records, stop);
  const std::vector<Entity> entities = resolve_entities(config_, systems_, records, listed_);

  // A table that the user has just named is refused at once, as on a first start.
  std::vector<Entity> additions;
  std::vector<LaneSet::NewLane> new_lanes = new_lanes_for(entities, records);
  for (LaneSet::NewLane& new_lane : new_lanes) {
    if (new_lane.record) continue;
    const std::string& wildcard = new_lane.entity.wildcard;
    if (wildcard.empty() && starter == Starter::command) additions.push_back(new_lane.entity);
    new_lane.is_new_table = std::ranges::count(record.wildcards, wildcard) > 0;
  }
  prepare_source(additions, stop);

  for (LaneSet::NewLane& new_lane : new_lanes) lanes_.add(std::move(new_lane));
  forget_removed(entities, records, stop);
}

void RunningPipeline::prepare_source(const std::vector<Entity>& additions, Stop stop) {
  require_passed(systems_.source().check_connection(stop));
  if (!monitor_.admits(stop)) return;
  capture_.claim(stop);
  std::vector<Problem> failures = check_additions(additions, stop).failures();
  std::erase_if(failures, [](const Problem& one) { return one.retry == Retry::with_backoff; });
  if (!failures.empty()) throw Error(std::move(failures));
  try {
    capture_.publish(stop);
  } catch (const Error& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    log::warn("source", error.problem());  // The entities that it concerns will say more.
  }
  ReplicationSlot* slot = systems_.source().log().slot();
  if (slot != nullptr && state_.was_seized()) slot->evict_reader(stop);
  if (!journal_->tail()) capture_.attach(stop);
  catalog_.poll(stop);
}

// Pairs each entity with its record, and registers it with capture.
std::vector<LaneSet::NewLane> RunningPipeline::new_lanes_for(
    const std::vector<Entity>& entities, std::span<const EntityRecord> records) {
  std::vector<LaneSet::NewLane> new_lanes;
  new_lanes.reserve(entities.size());
  const RecordFinder finder(entities, records);
  for (const Entity& entity : entities) {
    new_lanes.push_back({entity, finder.of(entity)});
    capture_.set_entity(entity, new_lanes.back().record, new_lanes.back().needs_changes());
  }
  return new_lanes;
}

std::vector<std::string> RunningPipeline::wildcards_of(const PipelineConfig& config) const {
  std::vector<std::string> names;
  for (const EntityConfig& entry : config.entities) {
    if (entry.is_wildcard()) names.push_back(wildcard_name(entry, systems_.source()));
  }
  return names;
}

void RunningPipeline::forget_removed(std::span<const Entity> entities,
                                     std::span<const EntityRecord> records, Stop stop) {
  std::set<std::string_view> ids;
  for (const Entity& entity : entities) ids.insert(entity.id);
  for (const EntityRecord& record : records) {
    if (ids.contains(record.id)) continue;
    // A table that has vanished under a wildcard may come back, and must then be resynced.
    const bool may_return =
        !catalog_.has(record.table) &&
        std::ranges::any_of(config_.entities, [&](const EntityConfig& entry) {
          return entry.target == record.target && covers(entry, record.table, systems_.source());
        });
    if (may_return) continue;
    for (const std::string& thing : release_targets(config_, systems_, {&record, 1}, stop)) {
      log::info(record.id, "Removed: " + thing);
    }
    store_.remove_entity(record.id);
    log::info(record.id, "It is no longer in the pipeline. Its target table stays as it is.");
  }
}

bool RunningPipeline::revise(const PipelineConfig& revised,
                             const std::function<void(const Entity&)>& release, Stop stop) {
  const Lock lock(revising_);
  if (wildcards_of(revised) != wildcards_of(config_)) return false;
  std::map<std::string, const Entity*> present;
  std::set<TableName> tables;
  for (const Entity* entity : lanes_.entities()) {
    present.emplace(entity->id, entity);
    tables.insert(entity->config.table);
  }
  try {
    if (systems_.rules().use_entries(revised)) systems_.rules().scan(tables, {}, stop);
  } catch (const Error& error) {
    log::debug("source", error.what());  // The next poll scans again.
  }
  const std::vector<Entity> entities =
      resolve_entities(revised, systems_, store_.entities(), tables);
  // Only a start unpublishes a table, or attaches to the source.
  const auto stays = [&](const Entity& entity) { return present.contains(entity.id); };
  if (std::cmp_less(std::ranges::count_if(entities, stays), present.size()) ||
      (!captures_ && has_work(revised, entities))) {
    return false;
  }

  std::vector<Entity> changed;
  for (const Entity& entity : entities) {
    if (stays(entity) && *present.at(entity.id) == entity) continue;
    changed.push_back(entity);
    if (!stays(entity)) continue;
    release(entity);
    lanes_.remove(entity.id);
  }
  config_ = revised;
  listed_.clear();
  std::vector<LaneSet::NewLane> new_lanes = new_lanes_for(changed, store_.entities());
  const bool is_published = publish_for(new_lanes, stop);
  for (LaneSet::NewLane& new_lane : new_lanes) {
    new_lane.is_checked = is_published && new_lane.begins();
    lanes_.add(std::move(new_lane));
  }
  lanes_.wake_new();
  return true;
}

// Publishes once for all entities that begin, which spares each lane from doing so. Returns whether
// it did.
bool RunningPipeline::publish_for(std::span<const LaneSet::NewLane> new_lanes, Stop stop) {
  if (std::ranges::none_of(new_lanes, &LaneSet::NewLane::begins)) return false;
  try {
    capture_.publish(stop);
    return true;
  } catch (const std::exception& failure) {
    log::debug("source", failure.what());  // The lanes try again, and report it.
    return false;
  }
}

void RunningPipeline::poll_source(Stop stop) {
  if (monitor_.refusal() || (captures_ && !monitor_.admits(stop))) return;
  try {
    adopt_new_tables(stop);
    logged_failures_.clear();
  } catch (const std::exception& failure) {
    throw_if_stopped(stop);
    log::debug("source", failure.what());
    const Problem problem = problem_of(failure);
    const bool is_reported = problem.retry == Retry::with_backoff && capture_.problem();
    // The cause is left out of the comparison, because a server's words may differ each time.
    if (!is_reported && logged_failures_.insert(problem.code + problem.summary).second) {
      log::warn("source", problem);
    }
  }
  if (captures_) catalog_.poll(stop);
}

void RunningPipeline::adopt_new_tables(Stop stop) {
  Lock lock(revising_);
  const bool has_wildcards = !wildcards_of(config_).empty();
  lock.unlock();
  const auto listed =
      has_wildcards ? systems_.source().catalog().list_tables(stop) : std::vector<TableName>();
  std::set<TableName> tables(listed.begin(), listed.end());
  const std::set<TableName> reruled = systems_.rules().scan(tables, {}, stop);
  lanes_.reopen([&](const TableName& table) { return reruled.contains(table); });
  lock.lock();
  if (tables == listed_ && reruled.empty()) return;

  std::set<std::string_view> present;
  std::set<std::string_view> untouched;
  for (const Entity* entity : lanes_.entities()) {
    present.insert(entity->id);
    if (!reruled.contains(entity->config.table)) untouched.insert(entity->id);
  }
  // An entity that goes on as it is matters only in that it keeps its target table from a new one.
  std::vector<EntityRecord> records;
  records.reserve(untouched.size());
  for (const std::string_view id : untouched) records.push_back({.id = std::string(id)});
  std::ranges::move(
      store_.entities_where([&](std::string_view id) { return !untouched.contains(id); }),
      std::back_inserter(records));
  const std::vector<Entity> all = resolve_entities(config_, systems_, records, tables);
  const RecordFinder finder(all, records);
  for (const Entity& entity : all) {
    if (untouched.contains(entity.id)) continue;
    LaneSet::NewLane new_lane{entity, finder.of(entity)};
    new_lane.is_new_table = true;
    capture_.set_entity(entity, new_lane.record, new_lane.needs_changes());
    if (present.contains(entity.id)) continue;
    log::info(entity.id, "It is a new table under a wildcard.");
    lanes_.add(std::move(new_lane));
  }
  lanes_.wake_new();
  listed_ = std::move(tables);
}

void RunningPipeline::when_caught_up(const Entity& entity, const TableJob& job, Stop stop) {
  fetch(entity, stop)->when_caught_up(job, JobQueue::Patience::none).wait(stop);
}

bool RunningPipeline::catch_up(std::span<const Entity* const> chosen, Stop stop) {
  std::vector<std::shared_ptr<Lane>> lanes;
  std::deque<bool> may_lack_edits;
  std::vector<JobQueue::Receipt> receipts;
  const auto began = std::chrono::steady_clock::now();
  for (const Entity* entity : chosen) {
    lanes.push_back(fetch(*entity, stop));
    const auto note = [began, &answer = may_lack_edits.emplace_back()](const auto& table, Stop) {
      answer = table->schema.hides_edits && table->loaded_at < began;
    };
    receipts.push_back(lanes.back()->when_caught_up(note, JobQueue::Patience::outages));
  }
  bool all_caught_up = true;
  for (std::size_t index = 0; index < receipts.size(); ++index) {
    try {
      receipts[index].wait(stop);
      const auto in_lane = [&](const TableJob& job) {
        lanes[index]->when_caught_up(job, JobQueue::Patience::outages).wait(stop);
      };
      if (may_lack_edits[index]) catch_up_with_edits(in_lane, state_.scratch(), stop);
      all_caught_up &= !lanes[index]->awaits_approval();
    } catch (const Error& error) {
      all_caught_up &= is_dropped(*chosen[index], error.problem());
    }
  }
  return all_caught_up && !monitor_.refusal();
}

}  // namespace rowtide
