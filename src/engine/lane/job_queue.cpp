#include "engine/lane/job_queue.h"

#include "engine/lane/signals.h"

namespace rowtide {

struct JobQueue::Job {
  enum class State : std::uint8_t { posted, admitted, running, done };

  TableJob work;
  Patience patience = Patience::none;
  State state = State::posted;
  std::exception_ptr failure;
};

JobQueue::Receipt::~Receipt() {
  if (!job_) return;
  Lock lock(queue_->mutex_);
  queue_->changed_.wait(lock, [this] { return job_->state != Job::State::running; });
  queue_->waiting_.remove(job_);
}

void JobQueue::Receipt::wait(Stop stop) {
  Lock lock(queue_->mutex_);
  if (!queue_->changed_.wait(lock, stop, [this] { return job_->state == Job::State::done; })) {
    throw Cancelled{};
  }
  if (job_->failure) std::rethrow_exception(job_->failure);
}

JobQueue::Receipt JobQueue::post(TableJob work, Patience patience) {
  const Lock lock(mutex_);
  return {*this, waiting_.emplace_back(std::make_shared<Job>(Job{std::move(work), patience}))};
}

bool JobQueue::empty() const {
  const Lock lock(mutex_);
  return waiting_.empty();
}

void JobQueue::admit() {
  const Lock lock(mutex_);
  for (const auto& job : waiting_) job->state = Job::State::admitted;
}

bool JobQueue::run_admitted(const std::shared_ptr<OpenTable>& table, Stop stop) {
  while (const std::shared_ptr<Job> job = start_next()) {
    try {
      job->work(table, stop);
      finish(job, nullptr);
    } catch (const SchemaChanged&) {
      const Lock lock(mutex_);
      job->state = Job::State::posted;
      changed_.notify_all();
      throw;
    } catch (...) {
      finish(job, std::current_exception());
      return false;
    }
  }
  return true;
}

void JobQueue::fail(const Problem& problem) {
  const Lock lock(mutex_);
  waiting_.remove_if([&](const std::shared_ptr<Job>& job) {
    if (job->state != Job::State::admitted) return false;
    if (job->patience == Patience::outages && problem.retry == Retry::with_backoff) return false;
    job->state = Job::State::done;
    job->failure = std::make_exception_ptr(Error(problem));
    return true;
  });
  changed_.notify_all();
}

std::shared_ptr<JobQueue::Job> JobQueue::start_next() {
  const Lock lock(mutex_);
  if (waiting_.empty() || waiting_.front()->state != Job::State::admitted) return nullptr;
  waiting_.front()->state = Job::State::running;
  return waiting_.front();
}

void JobQueue::finish(const std::shared_ptr<Job>& job, std::exception_ptr failure) {
  const Lock lock(mutex_);
  job->state = Job::State::done;
  job->failure = std::move(failure);
  waiting_.remove(job);
  changed_.notify_all();
}

}  // namespace rowtide
