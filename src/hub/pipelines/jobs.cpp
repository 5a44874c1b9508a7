#include "hub/pipelines/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "base/random_id.h"
#include "hub/storage/records.h"

namespace rowtide::supervisor {
namespace {

constexpr std::size_t most_running_jobs = 4;
constexpr std::ptrdiff_t most_running_waits = 32;
constexpr std::size_t recent_jobs = 20;
constexpr std::size_t jobs_kept = 50;
constexpr std::size_t waits_kept = 10;  // Scripts may wait often, which must not push others out.
constexpr std::size_t most_jobs_kept = 500;

// Keys sort as the numbers do.
std::string stored_key(const Job& job) { return fmt::format("{:020}", job.number); }

// Whether the job tells how its entities stand, until something outdates that.
bool leaves_findings(const Job& job) { return job.compares() || job.kind == "copy"; }

}  // namespace

Jobs::Jobs(hub::HubStore& store, std::string pipeline, Listener on_end)
    : store_(store), pipeline_(std::move(pipeline)), on_end_(std::move(on_end)) {}

void Jobs::resume() {
  std::list<Entry> stored;
  for (Job& job : hub::Records<Job>(store_, collection_).all()) {
    if (job.state == Job::State::running) job.interrupt();
    stored.push_front({std::move(job)});
  }
  const Lock lock(mutex_);
  entries_ = std::move(stored);
}

void Jobs::halt() {
  Lock lock(mutex_);
  is_halted_ = true;
  lock.unlock();
  cancel_all();
}

bool Jobs::is_halted() const {
  const Lock lock(mutex_);
  return is_halted_;
}

void Jobs::forget() {
  Lock lock(mutex_);
  entries_.clear();
  lock.unlock();
  store_.clear(collection_);
}

void Jobs::cancel_all() {
  cancel([](const Job&) { return true; });
}

void Jobs::require_room(const std::set<EntityKey>& entities) const {
  const Lock lock(mutex_);
  std::size_t running = 0;
  for (const auto& [other, thread] : entries_) {
    if (other.state != Job::State::running || other.only_waits()) continue;
    if (++running < most_running_jobs && !has_any_of(other, entities)) continue;
    throw Busy({.code = "job.busy",
                .summary = fmt::format("The job {} ({}) is still running.", other.id, other.kind),
                .cause = fmt::format("An entity has one job at a time, and a pipeline {}.",
                                     most_running_jobs),
                .fix = "Wait for it, or cancel it."});
  }
}

void Jobs::require_room_to_wait() const {
  const auto is_waiting = [](const Entry& entry) {
    return entry.job.state == Job::State::running && entry.job.only_waits();
  };
  const Lock lock(mutex_);
  if (std::ranges::count_if(entries_, is_waiting) < most_running_waits) return;
  throw Busy({.code = "job.busy",
              .summary = fmt::format("{} jobs are waiting already.", most_running_waits),
              .fix = "Await one of those, or cancel some."});
}

Job Jobs::start(Job job, Work work) {
  job.only_waits() ? require_room_to_wait() : require_room(job.entities);
  job.id = random_id();
  job.started = hub::now();
  Lock lock(mutex_);
  job.number = entries_.empty() ? 1 : entries_.front().job.number + 1;
  lock.unlock();
  drop_old();
  save([&] { return job; });

  std::list<Entry> added(1);
  Entry& entry = added.front();
  entry.job = job;
  lock.lock();
  entry.thread = std::jthread([this, &entry, task = std::move(work)](Stop stop) mutable {
    run(entry.job, std::move(task), stop);
  });
  entries_.splice(entries_.begin(), added);
  return job;
}

void Jobs::drop_old() {
  std::size_t kept = 1;  // For the job that is about to start.
  std::size_t waits = 0;
  std::set<EntityKey> compared;
  std::vector<std::string> dropped;
  const auto is_kept = [&](const Job& job) {
    const std::size_t known = compared.size();
    if (job.compares()) compared.insert(job.entities.begin(), job.entities.end());
    if (job.state == Job::State::running) return true;
    if (job.only_waits()) return ++waits <= waits_kept;
    const bool is_latest_word = compared.size() > known || !failed_copies(job).empty();
    if (kept >= (is_latest_word ? most_jobs_kept : jobs_kept)) return false;
    ++kept;
    return true;
  };
  Lock lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    if (is_kept(entry->job)) {
      ++entry;
      continue;
    }
    dropped.push_back(stored_key(entry->job));
    entry = entries_.erase(entry);
  }
  lock.unlock();
  for (const std::string& key : dropped) store_.remove(collection_, key);
}

// The job is read inside the transaction, so that of two saves the later has the later job. A store
// that fails must not keep a job from running.
void Jobs::save(const std::function<Job()>& read) {
  if (is_halted()) return;
  try {
    store_.transaction([&] {
      const Job job = read();
      hub::Records<Job>(store_, collection_).put(stored_key(job), job);
    });
  } catch (const Error& error) {
    log::error(pipeline_, error.problem());
  }
}

void Jobs::run(Job& job, Work work, Stop stop) {
  std::optional<Json> outcome;
  std::vector<Problem> problems;
  try {
    outcome.emplace(work(stop));
  } catch (const Cancelled&) {
    log::debug(pipeline_, "A job was stopped.");
  } catch (const Error& error) {
    problems = error.problems();
  } catch (const std::exception& failure) {
    problems = {problem_of(failure)};
  }
  work = nullptr;  // The lanes that it has captured must be released before cancel() returns.

  Lock lock(mutex_);
  Job ended = job;
  lock.unlock();
  ended.finished = hub::now();
  if (is_halted()) {
    ended.interrupt();
  } else if (outcome) {
    ended.conclude(std::move(*outcome));
  } else {
    ended.state = problems.empty() ? Job::State::cancelled : Job::State::failed;
    ended.problems = std::move(problems);
  }
  if (!is_halted()) on_end_(ended);
  save([&] { return ended; });
  lock.lock();
  job = std::move(ended);
  ended_.notify_all();
}

void Jobs::set_schedule(const std::string& id, std::string schedule) {
  const Lock lock(mutex_);
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.job.id == id; });
  if (found != entries_.end()) found->job.schedule = std::move(schedule);
}

void Jobs::outdate(const std::set<EntityKey>& keys) {
  std::vector<std::string> changed;
  Lock lock(mutex_);
  for (auto& [job, thread] : entries_) {
    if (job.state == Job::State::running || !leaves_findings(job)) continue;
    const std::size_t known = job.outdated.size();
    for (const EntityKey& key : keys) {
      if (job.entities.contains(key)) job.outdated.insert(key);
    }
    if (job.outdated.size() > known) changed.push_back(job.id);
  }
  lock.unlock();
  // A job that has been dropped meanwhile is not found, and so is not stored again.
  for (const std::string& id : changed) save([&] { return find(id); });
}

void Jobs::cancel(const std::function<bool(const Job&)>& is_affected) {
  Lock lock(mutex_);
  const auto must_end = [&](const Entry& entry) {
    return entry.job.state == Job::State::running &&
           entry.thread.get_id() != std::this_thread::get_id() && is_affected(entry.job);
  };
  for (Entry& entry : entries_) {
    if (must_end(entry)) entry.thread.request_stop();
  }
  ended_.wait(lock, [&]() REQUIRES(mutex_) { return std::ranges::none_of(entries_, must_end); });
}

std::vector<Job> Jobs::all() const {
  const Lock lock(mutex_);
  std::vector<Job> jobs;
  for (const Entry& entry : entries_) jobs.push_back(entry.job);
  return jobs;
}

std::vector<Job> Jobs::recent() const {
  const Lock lock(mutex_);
  std::vector<Job> jobs;
  for (const auto& [job, thread] : entries_) {
    if (jobs.size() < recent_jobs || job.state == Job::State::running) jobs.push_back(job);
  }
  return jobs;
}

const Job& Jobs::job_of(const std::string& id) const {
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.job.id == id; });
  if (found == entries_.end()) throw hub::not_found("job", id);
  return found->job;
}

Job Jobs::find(const std::string& id) const {
  const Lock lock(mutex_);
  return job_of(id);
}

Job Jobs::await(const std::string& id, Stop stop) const {
  Lock lock(mutex_);
  const auto has_ended = [&]() REQUIRES(mutex_) { return job_of(id).state != Job::State::running; };
  if (!ended_.wait(lock, stop, has_ended)) throw Cancelled{};
  return job_of(id);
}

}  // namespace rowtide::supervisor
