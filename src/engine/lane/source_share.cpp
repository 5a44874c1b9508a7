#include "engine/lane/source_share.h"

#include "base/problem.h"

namespace rowtide {

std::shared_ptr<void> SourceShare::take(Stop stop) {
  Lock lock(mutex_);
  if (!freed_.wait(lock, stop, [this]() REQUIRES(mutex_) { return free_ > 0; })) throw Cancelled{};
  --free_;
  return {this, [](SourceShare* share) {
            const Lock releasing(share->mutex_);
            ++share->free_;
            share->freed_.notify_all();
          }};
}

}  // namespace rowtide
