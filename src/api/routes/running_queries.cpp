#include "api/routes/running_queries.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/stop.h"
#include "hub/errors.h"

namespace rowtide::api {

RunningQueries::Place RunningQueries::find(const std::string& pipeline, const std::string& id) {
  return std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.pipeline == pipeline && entry.id == id; });
}

RunningQueries::Place RunningQueries::admit(Entry entry) {
  const Lock lock(mutex_);
  if (find(entry.pipeline, entry.id) != entries_.end()) {
    throw hub::already_exists("query", entry.id);
  }
  if (entries_.size() == most) {
    throw hub::Conflict({.code = "query.too_many",
                         .summary = fmt::format("A hub runs {} queries at once.", most),
                         .fix = "Wait for one to end, or cancel it."});
  }
  entry.started = hub::now();
  return entries_.insert(entries_.end(), std::move(entry));
}

QueryResult RunningQueries::run(Entry entry, std::chrono::milliseconds time_limit,
                                const std::function<QueryResult(Stop)>& work, Stop stop) {
  const std::stop_source cancellation = entry.stop;
  const auto place = admit(std::move(entry));
  const absl::Cleanup leave = [&] {
    const Lock lock(mutex_);
    entries_.erase(place);
    ended_.notify_all();
  };
  const std::stop_callback forward(stop, [&] { cancellation.request_stop(); });
  const auto due = std::chrono::steady_clock::now() + time_limit;
  const Deadline deadline(time_limit, cancellation.get_token());
  // A server that enforces the limit itself may fail, or return partial rows, before the deadline
  // here fires. Either counts as a timeout.
  const auto require_in_time = [&] {
    if (std::chrono::steady_clock::now() < due) return;
    throw Error(
        {.code = "query.timeout",
         .summary = fmt::format("The query was stopped after {} s.", time_limit.count() / 1000),
         .fix = "Narrow it, or raise the time limit."});
  };
  try {
    QueryResult result = work(deadline.token());
    require_in_time();
    return result;
  } catch (const std::exception&) {
    throw_if_stopped(stop);
    if (cancellation.stop_requested()) {
      throw hub::Conflict({.code = "query.cancelled",
                           .summary = "The query was cancelled.",
                           .fix = "Run it again if you need its rows."});
    }
    require_in_time();
    throw;
  }
}

void RunningQueries::cancel(const std::string& pipeline, const std::string& id, Stop stop) {
  Lock lock(mutex_);
  const auto place = find(pipeline, id);
  if (place == entries_.end()) throw hub::not_found("query", id);
  const std::stop_source cancellation = place->stop;
  cancellation.request_stop();
  const auto has_ended = [&]() REQUIRES(mutex_) {
    return std::ranges::count(entries_, cancellation, &Entry::stop) == 0;
  };
  if (!ended_.wait(lock, stop, has_ended)) throw Cancelled{};
}

std::vector<RunningQueries::Entry> RunningQueries::of(const std::string& pipeline) const {
  const Lock lock(mutex_);
  std::vector<Entry> found;
  std::ranges::copy_if(entries_, std::back_inserter(found),
                       [&](const Entry& entry) { return entry.pipeline == pipeline; });
  return found;
}

}  // namespace rowtide::api
