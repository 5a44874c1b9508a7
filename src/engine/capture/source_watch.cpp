#include "engine/capture/source_watch.h"

namespace rowtide {

void SourceWatch::ask(Stop stop) {
  std::unique_lock lock(mutex_);
  if (!unanswered_since_) unanswered_since_ = Clock::now();
  lock.unlock();
  const std::optional<std::uint64_t> bytes = source_.held_log(stop);
  lock.lock();
  unanswered_since_.reset();
  held_log_ = bytes;
}

std::optional<std::uint64_t> SourceWatch::held_log() const {
  const std::lock_guard lock(mutex_);
  return held_log_;
}

std::optional<Problem> SourceWatch::silence() const {
  constexpr std::chrono::seconds patience{10};
  const std::lock_guard lock(mutex_);
  if (!unanswered_since_ || Clock::now() - *unanswered_since_ < patience) return std::nullopt;
  return Problem{.code = "source.silent",
                 .summary = "The source has stopped answering.",
                 .fix = "Check the server, its free connections and the network to it.",
                 .retry = Retry::with_backoff};
}

}  // namespace rowtide
