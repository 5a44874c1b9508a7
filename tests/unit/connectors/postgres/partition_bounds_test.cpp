#include "connectors/postgres/source/parts.h"

#include <gmock/gmock.h>

#include <random>

#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

std::optional<ColumnBounds> bounds_on(Kind kind, std::string_view bound) {
  return parse_partition_bound(bound, {.type = {.kind = kind}});
}

TEST(PartitionBounds, ARangeExcludesItsEndUnlessLaterColumnsDecide) {
  EXPECT_EQ(bounds_on(Kind::int32, "FOR VALUES FROM ('-5') TO (10)"),
            (ColumnBounds{.least = "-5", .end = "10"}));
  EXPECT_EQ(bounds_on(Kind::date, "FOR VALUES FROM (MINVALUE) TO ('2026-01-01')"),
            (ColumnBounds{.end = "2026-01-01"}));
  EXPECT_EQ(bounds_on(Kind::int32, "FOR VALUES FROM (1, 'a), (') TO (2, MAXVALUE)"),
            (ColumnBounds{.least = "1", .end = "2", .includes_end = true}));
}

TEST(PartitionBounds, SomeSayNothingThatATargetCouldUse) {
  for (const char* bound :
       {"DEFAULT", "FOR VALUES WITH (modulus 2, remainder 0)", "FOR VALUES IN (1, NULL)",
        "FOR VALUES FROM (MINVALUE) TO (MAXVALUE)", "FOR VALUES IN ('1"}) {
    EXPECT_EQ(bounds_on(Kind::int32, bound), std::nullopt) << bound;
  }
  EXPECT_EQ(bounds_on(Kind::text, "FOR VALUES FROM ('a') TO ('b')"), std::nullopt);
}

TEST(PartitionBounds, AnyTextInAListReadsBack) {
  std::mt19937 random(18);
  constexpr std::string_view letters = "a', ()\\N";
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> values(1 + random() % 3);
    for (std::string& value : values) {
      while (random() % 5 != 0) value += letters[random() % letters.size()];
    }
    const auto quoted = [](const std::string& value) { return sql::enclose(value, '\''); };
    EXPECT_EQ(bounds_on(Kind::text, "FOR VALUES IN (" + sql::list(values, quoted) + ')'),
              (ColumnBounds{.values = values}));
  }
}

}  // namespace
}  // namespace rowtide::postgres
