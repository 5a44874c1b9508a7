#include "base/housekeeping.h"

#include <chrono>
#include <mutex>
#include <thread>
#include <utility>

#include "base/stop.h"

namespace rowtide {
namespace {

struct Chores {
  std::mutex mutex;
  std::list<std::function<void()>> all;
  std::jthread thread{[this](Stop stop) {
    while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
      const std::lock_guard lock(mutex);
      for (const auto& chore : all) chore();
    }
  }};
};

Chores& chores() {
  static Chores instance;
  return instance;
}

}  // namespace

Housekeeping::Housekeeping(std::function<void()> chore) {
  const std::lock_guard lock(chores().mutex);
  entry_ = chores().all.insert(chores().all.end(), std::move(chore));
}

Housekeeping::~Housekeeping() {
  const std::lock_guard lock(chores().mutex);
  chores().all.erase(entry_);
}

}  // namespace rowtide
