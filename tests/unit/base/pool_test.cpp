#include "base/pool.h"

#include <gtest/gtest.h>

#include <future>

namespace rowtide {
namespace {

using namespace std::chrono_literals;

struct Watched {
  ~Watched() { closed.set_value(); }
  static bool reusable() { return true; }

  std::promise<void> closed;
};

TEST(Pool, ClosesAConnectionThatNobodyBorrowsAndOpensAnotherLater) {
  int opened = 0;
  const auto open = [&](Stop) {
    ++opened;
    return std::make_unique<Watched>();
  };
  Pool<Watched> pool(2, open, 1ms);
  const auto borrowed = pool.lease({});
  const std::future<void> borrowed_closed = borrowed->closed.get_future();
  const std::future<void> idle_closed = pool.lease({})->closed.get_future();

  EXPECT_EQ(idle_closed.wait_for(60s), std::future_status::ready);
  EXPECT_EQ(borrowed_closed.wait_for(0s), std::future_status::timeout);
  pool.lease({});
  EXPECT_EQ(opened, 3);
}

}  // namespace
}  // namespace rowtide
