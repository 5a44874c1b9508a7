#include "hub/auth/sign_in.h"

#include <gmock/gmock.h>

namespace rowtide::hub {
namespace {

TEST(Throttle, DoublesTheWaitUpToItsLongestAndThenForgets) {
  Throttle limit(3);
  Throttle::Instant now;
  std::vector<long> waits;
  for (int i = 0; i < 80; ++i) {
    limit.note_failure("ada", now);
    waits.push_back(limit.wait("ada", now).count());
    now += std::chrono::seconds(waits.back());
    EXPECT_EQ(limit.wait("ada", now).count(), 0);
  }
  EXPECT_THAT(std::vector(waits.begin(), waits.begin() + 6),
              testing::ElementsAre(0, 0, 1, 2, 4, 8));
  EXPECT_EQ(waits.back(), Throttle::longest_wait.count());

  now += Throttle::memory;
  limit.note_failure("ada", now);
  EXPECT_EQ(limit.wait("ada", now).count(), 0);
}

}  // namespace
}  // namespace rowtide::hub
