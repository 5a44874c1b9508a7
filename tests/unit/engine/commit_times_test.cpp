#include "engine/commit_times.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace rowtide {
namespace {

RC_GTEST_PROP(CommitTimesTest, ANoteGivesBackEachKeysTime,
              (const std::map<std::string, std::int64_t>& times)) {
  CommitTimes sent;
  std::string note;
  for (const auto& [key, time] : times) {
    const Cell cell(key);
    sent.set({&cell, 1}, CommitTimes::Time(std::chrono::microseconds(time)));
    sent.add_to_note({&cell, 1}, note);
  }
  const CommitTimes received(note);
  for (const auto& entry : times) {
    const Cell cell(entry.first);
    const bool is_same =
        received.of({&cell, 1}) == CommitTimes::Time(std::chrono::microseconds(entry.second));
    RC_ASSERT(is_same);
  }
}

TEST(CommitTimesTest, ANoteThatIsCutShortHasNoTimes) {
  const Cell key("1");
  CommitTimes sent;
  sent.set({&key, 1}, CommitTimes::Time(std::chrono::hours(1)));
  std::string note;
  sent.add_to_note({&key, 1}, note);
  EXPECT_FALSE(CommitTimes(note + '\xff').of({&key, 1}));
}

}  // namespace
}  // namespace rowtide
