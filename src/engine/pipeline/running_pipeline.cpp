#include "engine/pipeline/running_pipeline.h"

#include <algorithm>
#include <chrono>
#include <set>
#include <utility>

#include "base/log.h"
#include "engine/capture/saved_hold.h"
#include "engine/pipeline/preflight.h"
#include "engine/pipeline/release.h"
#include "engine/rules/rule_keeper.h"
#include "engine/safety/recognition.h"
#include "engine/safety/target_watch.h"
#include "engine/schema/source_change.h"
#include "sdk/events.h"

namespace rowtide {
namespace {

using namespace std::chrono_literals;

constexpr auto trim_interval = 1s;
constexpr auto poll_interval = 3s;
constexpr auto watch_interval = 1s;

Store& locked_store(PipelineState& state) {
  state.lock();
  state.store().clear_requests();  // They were meant for an earlier process.
  return state.store();
}

// Repeats `work` until it gets through, unless it meets a problem that needs a person.
void wait_for_source(const auto& work, RetryPolicy policy, Stop stop) {
  for (Backoff backoff(policy);;) {
    try {
      work();
      return;
    } catch (const Error& error) {
      if (error.problem().retry != Retry::with_backoff) throw;
      if (backoff.is_spent()) throw Error(backoff.giving_up(error.problem()));
      const auto delay = backoff.next();
      if (delay > 0ms) log::error("source", error.problem());
      sleep_for(delay, stop);
    }
  }
}

std::jthread start_thread(std::function<void(Stop)> body) {
  return std::jthread([work = std::move(body), pipeline = log::pipeline()](Stop stop) {
    log::set_pipeline(pipeline);
    work(stop);
  });
}

// Runs a chore until the thread is stopped, and once more then, with that stop token. Capture and
// the lanes report an outage, so this logs only another failure, once it has come twice in a row.
std::jthread every(std::chrono::milliseconds interval, std::function<void(Stop)> chore) {
  return start_thread([interval, work = std::move(chore)](Stop stop) {
    int failures = 0;
    for (bool goes_on = true; goes_on;) {
      goes_on = sleep_unless_stopped(interval, stop);
      try {
        work(stop);
        failures = 0;
      } catch (const std::exception& failure) {
        log::debug("pipeline", failure.what());
        const Problem problem = problem_of(failure);
        if (problem.retry == Retry::with_backoff || stop.stop_requested()) continue;
        if (++failures == 2) log::error("pipeline", problem);
      }
    }
  });
}

}  // namespace

RunningPipeline::RunningPipeline(PipelineConfig config, PipelineState& state)
    : config_(std::move(config)),
      state_(state),
      store_(locked_store(state)),
      journal_(state.open_journal()),
      journal_limit_(config_.journal.max_size),
      systems_(config_, state.clock()),
      retention_(*journal_),
      placement_(state.open_placement(*journal_, retention_, capture_)),
      lanes_(config_, store_, *journal_, retention_, capture_, *placement_, state.scratch()),
      source_guard_(systems_.source(), store_),
      capture_(systems_.source(), store_, source_guard_, *journal_, retention_, config_.journal,
               config_.retry, lanes_),
      source_watch_(systems_.source()) {
  systems_.rules().keep_in(store_);
}

RunningPipeline::~RunningPipeline() {
  for (std::jthread& thread : threads_) thread.request_stop();
  lanes_.stop();
  threads_.clear();
}

void RunningPipeline::start(Stop stop) { begin(Starter::command, stop); }

void RunningPipeline::resume(Stop stop) { begin(Starter::hub, stop); }

void RunningPipeline::begin(Starter starter, Stop stop) {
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

  threads_.push_back(every(poll_interval, [this](Stop chore_stop) {
    throw_if_stopped(chore_stop);
    if (source_guard_.problem() || (captures_ && !source_guard_.admits(chore_stop))) return;
    adopt_new_tables(chore_stop);
    if (captures_) poll_catalog(chore_stop);
  }));
  if (!captures_) return;
  threads_.push_back(start_thread([this](Stop thread_stop) { capture_.run(thread_stop); }));
  threads_.push_back(every(trim_interval, [this](Stop) { trim_journal(); }));
  threads_.push_back(every(poll_interval, [this](Stop chore_stop) {
    throw_if_stopped(chore_stop);
    source_watch_.ask(chore_stop);
  }));
  threads_.push_back(every(watch_interval, [this](Stop chore_stop) {
    throw_if_stopped(chore_stop);
    reopen_if_replaced(chore_stop);
  }));
  start_heartbeats();
  lanes_.wake_new();
}

// An idle lane would not find out by itself that a server has been replaced, and so would not ask.
void RunningPipeline::reopen_if_replaced(Stop stop) {
  bool is_replaced = source_guard_.take_change();
  for (const auto& [name, watch] : systems_.watches()) {
    try {
      watch->confirm(stop);
    } catch (const Error& error) {
      log::debug(name, error.what());  // Its lanes report it.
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
  } catch (const Error& error) {
    if (error.problem().code == "journal.damaged") log::error("journal", error.problem());
    throw;
  }
}

// A heartbeat tells consumers that the log is being read, so none goes out while it is not.
void RunningPipeline::start_heartbeats() {
  for (const TargetConfig& target : config_.targets) {
    EventTarget* events = systems_.target(target.name).events();
    if (events == nullptr || events->heartbeat().interval == 0ms) continue;
    const auto beat = [this, events, name = target.name,
                       shown = std::optional<Problem>()](Stop stop) mutable {
      throw_if_stopped(stop);
      if (capture_.problem() || source_guard_.problem()) return;
      try {
        const std::string query = events->heartbeat().query;
        events->send_heartbeat(stop);
        if (!query.empty()) systems_.source().execute(query, stop);
        shown.reset();
      } catch (const Error& error) {
        if (std::exchange(shown, error.problem()) != error.problem()) {
          log::warn("heartbeat of " + name, error.problem());
        }
      }
    };
    threads_.push_back(every(events->heartbeat().interval, beat));
  }
}

// Whether an entity runs, or a wildcard's next table would.
bool RunningPipeline::has_work(const PipelineConfig& config,
                               std::span<const Entity> entities) const {
  const auto is_open_wildcard = [&](const EntityConfig& entry) {
    const auto found = config.desired_states.find(key_of(entry, systems_.source()));
    return entry.is_wildcard() &&
           (found == config.desired_states.end() || found->second.hold.empty());
  };
  return !std::ranges::all_of(entities, &Entity::is_held) ||
         std::ranges::any_of(config.entities, is_open_wildcard);
}

void RunningPipeline::start_first_time(Stop stop) {
  Preflight preflight =
      run_preflight(config_, systems_, state_, Purpose::follow, stop, Forecasts::left_out);
  if (auto failures = preflight.failures(); !failures.empty()) {
    if (store_.entities().empty()) state_.remove();
    throw Error(std::move(failures));
  }
  for (const Preflight::Subject& system : preflight.systems) {
    for (const Problem& warning : problems_with(Check::Outcome::warning, system.checks)) {
      log::warn(system.name, warning);
    }
  }
  std::vector<Entity> entities;
  for (auto& plan : preflight.entities) entities.push_back(std::move(plan.entity));
  if (!config_.desired_states.empty()) {
    for (Entity& entity : resolve_entities(config_, systems_, {}, stop)) {
      if (entity.is_held()) entities.push_back(std::move(entity));
    }
  }

  store_.save_pipeline({.log_hold = ""});
  // Any records were left by a copy alone.
  std::vector<LaneSet::Arrival> arrivals = arrivals_of(entities, store_.entities());
  try {
    capture_.attach(stop);
  } catch (const Error&) {
    // What it failed to take over is still the other reader's.
    if (!systems_.source().takes_over()) systems_.source().release(saved_hold(store_), stop);
    if (store_.entities().empty()) state_.remove();
    throw;
  }
  poll_catalog(stop);
  for (LaneSet::Arrival& arrival : arrivals) {
    arrival.is_vouched_for = true;
    lanes_.add(std::move(arrival));
  }
  save_wildcards();
}

void RunningPipeline::start_again(const PipelineRecord& record, Starter starter, Stop stop) {
  const auto persist = [&](const auto& work) {
    starter == Starter::hub ? work() : wait_for_source(work, config_.retry, stop);
  };
  const std::vector<EntityRecord> records = store_.entities();
  if (!records.empty()) note_lost_state(store_, false);
  std::vector<Entity> entities;
  persist([&] { entities = resolve_entities(config_, systems_, records, stop); });

  // A table that the user has just named is refused at once, as on a first start.
  std::vector<Entity> additions;
  std::vector<LaneSet::Arrival> arrivals = arrivals_of(entities, records);
  for (LaneSet::Arrival& arrival : arrivals) {
    if (arrival.record) continue;
    const std::string& wildcard = arrival.entity.wildcard;
    if (wildcard.empty() && starter == Starter::command) additions.push_back(arrival.entity);
    arrival.is_new_table = std::ranges::count(record.wildcards, wildcard) > 0;
  }
  persist([&] { prepare_source(additions, stop); });

  for (LaneSet::Arrival& arrival : arrivals) lanes_.add(std::move(arrival));
  forget_removed(entities, records, stop);
  save_wildcards();
}

void RunningPipeline::prepare_source(const std::vector<Entity>& additions, Stop stop) {
  require_passed(systems_.source().check_connection(stop));
  if (!source_guard_.admits(stop)) return;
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
  if (state_.was_seized()) systems_.source().evict_reader(stop);
  if (!journal_->tail()) capture_.attach(stop);
  poll_catalog(stop);
}

// Also has capture follow their tables.
std::vector<LaneSet::Arrival> RunningPipeline::arrivals_of(const std::vector<Entity>& entities,
                                                           std::span<const EntityRecord> records) {
  std::vector<LaneSet::Arrival> arrivals;
  for (const Entity& entity : entities) {
    arrivals.push_back({entity, record_of(entity, entities, records)});
    capture_.serve(entity, arrivals.back().record, arrivals.back().needs_changes());
  }
  return arrivals;
}

std::vector<std::string> RunningPipeline::wildcards_of(const PipelineConfig& config) const {
  std::vector<std::string> names;
  for (const EntityConfig& entry : config.entities) {
    if (entry.is_wildcard()) names.push_back(wildcard_name(entry, systems_.source()));
  }
  return names;
}

void RunningPipeline::save_wildcards() {
  PipelineRecord record = store_.pipeline().value_or(PipelineRecord{});
  record.wildcards = wildcards_of(config_);
  store_.save_pipeline(record);
}

void RunningPipeline::forget_removed(std::span<const Entity> entities,
                                     std::span<const EntityRecord> records, Stop stop) {
  for (const EntityRecord& record : records) {
    if (std::ranges::find(entities, record.id, &Entity::id) != entities.end()) continue;
    // A table that has vanished under a wildcard may come back, and must then be resynced.
    const bool may_return =
        !catalog_.contains(record.table) &&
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
  const std::lock_guard lock(revising_);
  if (wildcards_of(revised) != wildcards_of(config_)) return false;
  std::map<std::string, const Entity*> present;
  std::set<TableName> tables;
  for (const Entity* entity : lanes_.members()) {
    present.emplace(entity->id, entity);
    tables.insert(entity->config.table);
  }
  try {
    if (systems_.rules().use_entries(revised)) systems_.rules().survey(tables, {}, stop);
  } catch (const Error& error) {
    log::debug("source", error.what());  // The next poll does it.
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
  std::vector<LaneSet::Arrival> arrivals = arrivals_of(changed, store_.entities());
  const bool is_published = publish_for(arrivals, stop);
  for (LaneSet::Arrival& arrival : arrivals) {
    arrival.is_vouched_for = is_published && arrival.begins();
    lanes_.add(std::move(arrival));
  }
  lanes_.wake_new();
  return true;
}

// Once for all that begin, where each lane would do it for itself. Returns whether it did.
bool RunningPipeline::publish_for(std::span<const LaneSet::Arrival> arrivals, Stop stop) {
  if (std::ranges::none_of(arrivals, &LaneSet::Arrival::begins)) return false;
  try {
    capture_.publish(stop);
    return true;
  } catch (const std::exception& failure) {
    log::debug("source", failure.what());  // The lanes try again, and report it.
    return false;
  }
}

void RunningPipeline::poll_catalog(Stop stop) {
  const std::vector<TableName> tables = capture_.tables();
  openings_.merge(capture_.take_openings());
  std::map<TableName, TableSchema> now;
  for (TableSchema& schema : systems_.source().describe(tables, stop)) {
    now.emplace(TableName(schema.name), std::move(schema));
  }
  capture_.observe(now);
  std::set<TableName> changed;
  for (const TableName& table : tables) {
    const auto before = catalog_.find(table);
    const auto after = now.find(table);
    const bool is_same = before == catalog_.end() || after == now.end()
                             ? (before == catalog_.end()) == (after == now.end())
                             : before->second.same_as(after->second);
    if (!is_same) changed.insert(table);
  }
  for (const auto& [table, digest] : std::exchange(openings_, {})) {
    const auto found = now.find(table);
    if (found == now.end() || digest_of(found->second.revision) != digest) changed.insert(table);
  }
  lanes_.reopen([&](const TableName& table) { return changed.contains(table); });
  // A table that has lost its key must leave the log, or the application's updates of it fail.
  const bool may_differ = !changed.empty() || capture_.owes_publishing();
  if (may_differ && !lanes_.members().empty()) capture_.publish(stop);
  catalog_ = std::move(now);
}

void RunningPipeline::adopt_new_tables(Stop stop) {
  std::unique_lock lock(revising_);
  const bool has_wildcards = !wildcards_of(config_).empty();
  lock.unlock();
  const auto listed =
      has_wildcards ? systems_.source().list_tables(stop) : std::vector<TableName>();
  std::set<TableName> tables(listed.begin(), listed.end());
  const std::set<TableName> reruled = systems_.rules().survey(tables, {}, stop);
  lanes_.reopen([&](const TableName& table) { return reruled.contains(table); });
  lock.lock();
  if (tables == listed_ && reruled.empty()) return;

  std::set<std::string> present;
  for (const Entity* entity : lanes_.members()) present.insert(entity->id);
  const std::vector<EntityRecord> records = store_.entities();
  const std::vector<Entity> all = resolve_entities(config_, systems_, records, tables);
  for (const Entity& entity : all) {
    if (present.contains(entity.id) && !reruled.contains(entity.config.table)) continue;
    LaneSet::Arrival arrival{entity, record_of(entity, all, records)};
    arrival.is_new_table = true;
    capture_.serve(entity, arrival.record, arrival.needs_changes());
    if (present.contains(entity.id)) continue;
    log::info(entity.id, "It is a new table under a wildcard.");
    lanes_.add(std::move(arrival));
  }
  lanes_.wake_new();
  listed_ = std::move(tables);
}

PipelineStatus RunningPipeline::status() const {
  const std::optional<Journal::Tail> tail = journal_->tail();
  PipelineStatus status{.problem = capture_.problem(),
                        .journal_bytes = journal_->size(),
                        .journal_limit = journal_limit_,
                        .slot_bytes = source_watch_.held_log(),
                        .position = tail ? std::optional(tail->position) : std::nullopt,
                        .entities = lanes_.statuses()};
  if (!status.problem) status.problem = source_guard_.problem();
  if (!status.problem) status.problem = source_watch_.silence();
  if (!status.problem) return status;
  // A lane finds out only when it next has nothing to apply.
  for (EntityStatus& entity : status.entities) {
    if (entity.state == EntityStatus::State::hold || entity.problem) continue;
    entity.state = EntityStatus::State::error;
    entity.problem = status.problem;
  }
  return status;
}

void RunningPipeline::when_caught_up(const Entity& entity, const TableJob& job, Stop stop) {
  fetch(entity, stop)->when_caught_up(job, JobQueue::Patience::none).wait(stop);
}

bool RunningPipeline::catch_up(std::span<const Entity* const> chosen, Stop stop) {
  std::vector<std::shared_ptr<Lane>> lanes;
  std::vector<JobQueue::Receipt> receipts;
  for (const Entity* entity : chosen) {
    lanes.push_back(fetch(*entity, stop));
    receipts.push_back(
        lanes.back()->when_caught_up([](const auto&, Stop) {}, JobQueue::Patience::outages));
  }
  bool all_caught_up = true;
  for (std::size_t index = 0; index < receipts.size(); ++index) {
    try {
      receipts[index].wait(stop);
      all_caught_up &= !is_approval_problem(lanes[index]->status().problem);
    } catch (const Error& error) {
      all_caught_up &= is_dropped(*chosen[index], error.problem());
    }
  }
  return all_caught_up && !source_guard_.problem();
}

}  // namespace rowtide
