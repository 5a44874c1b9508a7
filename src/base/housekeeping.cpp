#include "base/housekeeping.h"

#include <chrono>
#include <thread>
#include <utility>

#include "base/mutex.h"
#include "base/stop.h"

namespace rowtide {
namespace {

struct Chores {
  Mutex mutex;
  std::list<std::function<void()>> all GUARDED_BY(mutex);
  std::jthread thread{[this](Stop stop) {
    while (sleep_unless_stopped(std::chrono::seconds(1), stop)) {
      const Lock lock(mutex);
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
  const Lock lock(chores().mutex);
  entry_ = chores().all.insert(chores().all.end(), std::move(chore));
}

Housekeeping::~Housekeeping() {
  const Lock lock(chores().mutex);
  chores().all.erase(entry_);
}

}  // namespace rowtide
