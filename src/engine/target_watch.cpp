#include "engine/target_watch.h"

#include <utility>

namespace rowtide {
namespace {

// No server is replaced in less, without some lane failing and asking.
constexpr std::chrono::seconds answer_lifetime{3};

}  // namespace

DatabaseIdentity TargetWatch::ask(Stop stop) {
  DatabaseIdentity now = target_.identify(stop);
  const std::lock_guard lock(mutex_);
  has_changed_ |= !now.continues(last_.id);
  last_ = now;
  answered_at_ = std::chrono::steady_clock::now();
  return now;
}

DatabaseIdentity TargetWatch::recall(Stop stop) {
  {
    const std::lock_guard lock(mutex_);
    if (answered_at_ && std::chrono::steady_clock::now() - *answered_at_ < answer_lifetime)
      return last_;
  }
  return ask(stop);
}

bool TargetWatch::take_change() {
  const std::lock_guard lock(mutex_);
  return std::exchange(has_changed_, false);
}

}  // namespace rowtide
