#include "hub/pipelines/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/random_id.h"
#include "hub/errors.h"

namespace rowtide::supervisor {
namespace {

constexpr std::size_t most_running_jobs = 4;
constexpr std::ptrdiff_t most_running_waits = 32;
constexpr std::size_t most_kept_jobs = 20;

}  // namespace

bool has_any_of(const Job& job, const std::set<EntityKey>& keys) {
  return std::ranges::any_of(keys,
                             [&](const EntityKey& key) { return job.entities.contains(key); });
}

void Jobs::cancel_all() {
  cancel([](const Job&) { return true; });
}

void Jobs::require_room(const std::set<EntityKey>& entities) const {
  const Lock lock(mutex_);
  check_room(entities);
}

void Jobs::check_room(const std::set<EntityKey>& entities) const {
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

void Jobs::check_room_to_wait() const {
  const auto is_waiting = [](const Entry& entry) {
    return entry.job.state == Job::State::running && entry.job.only_waits();
  };
  if (std::ranges::count_if(entries_, is_waiting) < most_running_waits) return;
  throw Busy({.code = "job.busy",
              .summary = fmt::format("{} jobs are waiting already.", most_running_waits),
              .fix = "Await one of those, or cancel some."});
}

Job Jobs::start(Job job, Work work) {
  const Lock lock(mutex_);
  job.only_waits() ? check_room_to_wait() : check_room(job.entities);
  std::size_t kept = 0;
  entries_.remove_if([&](const Entry& entry) {
    return ++kept >= most_kept_jobs && entry.job.state != Job::State::running;
  });
  job.id = random_id();
  job.started = hub::now();
  std::list<Entry> added(1);
  Entry& entry = added.front();
  entry.job = std::move(job);
  entry.thread = std::jthread([this, &entry, task = std::move(work)](Stop stop) mutable {
    run(entry.job, std::move(task), stop);
  });
  entries_.splice(entries_.begin(), added);
  return entry.job;
}

void Jobs::run(Job& job, Work work, Stop stop) {
  Job::State state = Job::State::failed;
  std::shared_ptr<const Json> result;
  std::vector<Problem> problems;
  try {
    result = std::make_shared<Json>(work(stop));
    state = Job::State::done;
  } catch (const Cancelled&) {
    state = Job::State::cancelled;
  } catch (const Error& error) {
    problems = error.problems();
  } catch (const std::exception& failure) {
    problems = {problem_of(failure)};
  }
  work = nullptr;  // The lanes that it has captured must be released before cancel() returns.
  const Lock lock(mutex_);
  job.state = state;
  job.finished = hub::now();
  job.result = std::move(result);
  job.problems = std::move(problems);
  ended_.notify_all();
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
