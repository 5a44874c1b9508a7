#include "engine/capture/capture_lag.h"

#include <gmock/gmock.h>

namespace rowtide {
namespace {

using namespace std::chrono_literals;

// A source whose positions are numbers, and whose clock is `lead_` ahead.
class CaptureLagTest : public testing::Test {
 protected:
  CommitTime source_time() const {
    return std::chrono::floor<std::chrono::microseconds>(now_ + lead_);
  }

  void probe(int end) {
    const auto is_reached_at = [end](const Position& at) { return std::stoi(at.encoded) >= end; };
    lag_.note_probe({.held_bytes = 7, .clock = source_time(), .is_reached_at = is_reached_at}, now_,
                    now_);
  }

  void append(int position, CommitTime latest = {}) {
    lag_.note_append({std::to_string(position)}, latest, /*is_drained=*/true, now_);
  }

  // For so many seconds, the log ends at `end` and the journal at `position`.
  void pass(int seconds, int end, int position) {
    for (; seconds > 0; --seconds) {
      now_ += 1s;
      probe(end);
      append(position);
    }
  }

  Lag shown() const { return lag_.lag(now_); }

  CaptureLag lag_;
  CaptureLag::Time now_{1'000'000s};
  std::chrono::seconds lead_{};
};

TEST_F(CaptureLagTest, IsUnknownUntilTheJournalHasReachedAProbe) {
  EXPECT_EQ(shown(), std::nullopt);
  pass(10, 5, 4);
  EXPECT_EQ(shown(), std::nullopt);
  append(5);
  EXPECT_EQ(shown(), 0ms);
}

TEST_F(CaptureLagTest, GrowsWhileAStreamIsQuietThoughTheLogHasMore) {
  pass(3, 5, 5);
  pass(60, 6, 5);
  EXPECT_EQ(shown(), 60s);
  append(6);
  EXPECT_EQ(shown(), 0ms);
}

TEST_F(CaptureLagTest, ForgetsAllOnceTheSourceStopsAnswering) {
  pass(3, 5, 5);
  EXPECT_EQ(lag_.held_bytes(now_), 7);
  now_ += 60s;
  EXPECT_EQ(shown(), std::nullopt);
  EXPECT_EQ(lag_.held_bytes(now_), std::nullopt);
  probe(6);
  EXPECT_EQ(shown(), std::nullopt);
}

TEST_F(CaptureLagTest, IsTheAgeOfTheLatestCommitInABacklogWhateverTheSourcesClockSays) {
  for (const std::chrono::seconds lead : {0s, 300s, -300s}) {
    lead_ = lead;
    now_ += 1h;
    probe(9);
    append(1, source_time() - 40s);
    EXPECT_EQ(shown(), 40s);
    pass(2, 9, 1);
    EXPECT_EQ(shown(), 42s);
    EXPECT_EQ(lag_.age_of(source_time() - 8s, now_), 8s);
  }
}

TEST_F(CaptureLagTest, TrustsOnlyADrainedStreamWhereTheLogHasNeitherEndNorTimes) {
  lag_.note_probe({}, now_, now_);
  lag_.note_append({}, source_time(), /*is_drained=*/false, now_);
  EXPECT_EQ(shown(), std::nullopt);
  lag_.note_append({}, source_time(), /*is_drained=*/true, now_);
  EXPECT_EQ(shown(), 0ms);
}

}  // namespace
}  // namespace rowtide
