#include "hub/pipelines/history.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "hub/scratch_hub.h"

namespace rowtide::supervisor {
namespace {

using namespace std::chrono_literals;

class HistoryTest : public hub::HubTest {
 protected:
  HistoryTest() { history_->resume(); }

  void pass(std::chrono::seconds time, Lag lag, std::chrono::seconds step = 5s) {
    for (const hub::Time end = now_ + time; now_ < end; now_ += step) {
      history_->add({.time = now_, .per_second = 10, .lag = lag});
    }
  }

  void restart() {
    history_->save();
    history_.emplace(store_, "shop");
    history_->resume();
  }

  std::vector<HistorySample> samples(std::size_t span) const {
    return history_->samples(history_spans.at(span), now_);
  }

  std::optional<History> history_{std::in_place, store_, "shop"};
  hub::Time now_{std::chrono::days(20'000)};
};

TEST_F(HistoryTest, ThinsOlderSamplesWithoutHidingASpike) {
  pass(1h, 5ms);
  pass(1s, 90s, 1s);
  pass(3h - 1s, 5ms, 1s);
  restart();
  EXPECT_EQ(samples(0).size(), 719U);
  EXPECT_EQ(std::ranges::max(samples(0), {}, &HistorySample::lag).lag, 5ms);
  for (const std::size_t span : {1, 2}) {
    EXPECT_EQ(std::ranges::count(samples(span), Lag(90s), &HistorySample::lag), 1);
    EXPECT_THAT(samples(span), testing::Each(testing::Field(&HistorySample::per_second, 10)));
  }
  EXPECT_EQ(samples(2).size(), 8U);
}

TEST_F(HistoryTest, LeavesGapsForDowntimeAndForAnUnknownLag) {
  pass(10min, 0ms);
  restart();
  now_ += 20min;
  pass(5min, std::nullopt);
  restart();
  const std::vector<HistorySample> day = samples(1);
  ASSERT_EQ(day.size(), 3U);
  EXPECT_EQ(day[2].time - day[1].time, 25min);
  EXPECT_EQ(day[1].lag, 0ms);
  EXPECT_EQ(day[2].lag, std::nullopt);
}

TEST_F(HistoryTest, KeepsAWeekInBoundedRoom) {
  for (int day = 0; day < 9; ++day) {
    pass(24h, 1234ms, 1min);
    history_->save();
  }
  const auto records = store_.list("history/shop");
  std::size_t bytes = 0;
  for (const auto& record : records) bytes += record.value.size();
  EXPECT_EQ(records.size(), 7U * 24 * 12 + 1);
  EXPECT_LT(bytes, 250'000U);

  history_->forget();
  pass(1min, 0ms);
  history_->save();
  EXPECT_THAT(store_.list("history/shop"), testing::IsEmpty());
}

}  // namespace
}  // namespace rowtide::supervisor
