#include "connectors/postgres/source/position.h"

#include <gtest/gtest.h>

#include "sdk/source.h"

namespace rowtide::postgres {
namespace {

TEST(LogPosition, KeepsItsStoredForm) {
  const LogPosition position{18'000'000'000'000'000'000U, 3, 0x16'0374'D848, "a:b"};
  EXPECT_EQ(encode(position).encoded, "18000000000000000000:3:16/374D848:a:b");
  EXPECT_EQ(decode(encode(position)), position);
}

TEST(LogPosition, MarksWhereThePublicationOfInsertsMayBeNamed) {
  const LogPosition position{7, 3, 0x10, "db", /*reads_inserts=*/true};
  EXPECT_EQ(encode(position).encoded, "7:3i:0/10:db");
  EXPECT_EQ(decode(encode(position)), position);
}

TEST(LogPosition, AnotherConnectorsIsAGap) {
  for (const char* text : {"", "1:2", "1:2:3:db", "x:1:0/0:db"}) {
    EXPECT_THROW(decode({text}), Gap) << text;
  }
}

TEST(LogPosition, SurvivesAPromotionOnlyIfTheForkIsNotBeforeIt) {
  const std::string history = "1\t0/3000\tno recovery target specified\n\n3\t1/0\tat restore\n";
  EXPECT_TRUE(history_includes(history, {.timeline = 1, .lsn = 0x3000}));
  EXPECT_FALSE(history_includes(history, {.timeline = 1, .lsn = 0x3001}));
  EXPECT_FALSE(history_includes(history, {.timeline = 2, .lsn = 0x10}));
  EXPECT_TRUE(history_includes(history, {.timeline = 3, .lsn = 0x4000}));
}

}  // namespace
}  // namespace rowtide::postgres
