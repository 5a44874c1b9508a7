#include "engine/pipeline/saved_clock.h"

#include <gtest/gtest.h>

#include <set>
#include <thread>

#include "scratch_folder.h"
#include "state/store/sqlite/sqlite_store.h"

namespace rowtide {
namespace {

class SavedClockTest : public testing::Test {
 protected:
  static constexpr std::int64_t noon = 1'700'000'000'000'000;

  SavedClock::Now system_clock() {
    return
        [this] { return std::chrono::system_clock::time_point(std::chrono::microseconds(now_)); };
  }

  ScratchFolder folder_;
  std::unique_ptr<Store> store_ = open_sqlite_store(folder_.path() / "store.db", "shop");
  std::int64_t now_ = noon;
  SavedClock clock_{*store_, system_clock()};
};

TEST_F(SavedClockTest, FollowsTheSystemButNeverBack) {
  EXPECT_EQ(clock_.next({}), noon);
  EXPECT_EQ(clock_.next({}), noon + 1);
  now_ = noon + 5'000'000;
  EXPECT_EQ(clock_.next({}), now_);
  now_ = noon;
  EXPECT_EQ(clock_.next({}), noon + 5'000'001);
}

TEST_F(SavedClockTest, TheNextProcessStartsAboveTimesThatWereNotSaved) {
  clock_.next({});
  const std::int64_t saved = store_->clock();
  now_ += 1000;
  const std::int64_t last = clock_.next({});
  ASSERT_EQ(store_->clock(), saved);
  now_ = noon - 60'000'000;
  EXPECT_GT(SavedClock(*store_, system_clock()).next({}), last);
}

TEST_F(SavedClockTest, ThreadsNeverGetTheSameTime) {
  std::set<std::int64_t> ours;
  std::set<std::int64_t> theirs;
  const auto fill = [this](std::set<std::int64_t>& times) {
    for (int call = 0; call < 500; ++call) times.insert(clock_.next({}));
  };
  std::jthread other(fill, std::ref(theirs));
  fill(ours);
  other.join();
  ours.merge(theirs);
  EXPECT_EQ(ours.size(), 1000);
}

}  // namespace
}  // namespace rowtide
