#include "engine/mirror/commit_times.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <map>

#include "model/packing.h"

namespace rowtide {
namespace {

using TimeAndRepeat = std::pair<std::int64_t, bool>;

CommitTimes::Stamp stamp_of(const TimeAndRepeat& parts) {
  return {CommitTimes::Time(std::chrono::microseconds(parts.first)), parts.second};
}

RC_GTEST_PROP(CommitTimesTest, ANoteGivesBackEachKeysStampAndTheDeletedKeys,
              (const std::map<std::string, TimeAndRepeat>& stamps)) {
  RC_PRE(!stamps.empty());
  CommitTimes sent;
  Rows keys(1);
  for (const auto& [key, parts] : stamps) {
    keys.push(Cell(key));
    sent.set(keys[keys.size() - 1], stamp_of(parts));
  }
  const TableName table{"shop", "orders"};
  const std::size_t deleted = *rc::gen::inRange(0UL, keys.size() + 1);

  const CommitTimes received(sent.note(keys, table, keys.slice(0, deleted)));
  RC_ASSERT(to_string(received.table()) == to_string(table));
  RC_ASSERT(received.deleted().size() == deleted);
  for (std::size_t row = 0; row < keys.size(); ++row) {
    const bool is_same = received.of(keys[row]) == sent.of(keys[row]);
    RC_ASSERT(is_same);
    if (row < deleted) RC_ASSERT(packed(received.deleted()[row]) == packed(keys[row]));
  }
}

TEST(CommitTimesTest, ANoteThatIsCutShortSaysNothing) {
  Rows keys(1);
  keys.push(Cell("1"));
  CommitTimes sent;
  sent.set(keys[0], stamp_of({1, false}));
  const CommitTimes received(sent.note(keys, {}, keys) + '\xff');
  EXPECT_FALSE(received.of(keys[0]).made_at);
  EXPECT_TRUE(received.deleted().empty());
}

}  // namespace
}  // namespace rowtide
