#include "clients/cql/ring.h"

#include <gmock/gmock.h>

#include "clients/cql/messages.h"

namespace rowtide::cql {
namespace {

using testing::ElementsAre;

Ring ring_of(Replication replication) {
  return {{{{"a"}, "east", "r1", {10}},
           {{"b"}, "east", "r1", {20}},
           {{"c"}, "east", "r2", {30}},
           {{"d"}, "west", "r1", {15}}},
          std::move(replication)};
}

std::string hosts_of(const Ring& ring, Token token) {
  std::string hosts;
  for (const auto node : ring.replicas(ring.group_of(token))) {
    hosts += ring.nodes()[node].address.host;
  }
  return hosts;
}

TEST(CqlToken, TakesTailBytesAsSigned) {
  EXPECT_EQ(token_of(from_hex("00104327529fb645dd00b883ec39ae448bb800000400066a6b00")),
            -9223371632693506265);
}

TEST(CqlRing, ANodeOwnsTheTokensUpToItsOwn) {
  const Ring ring = ring_of({{anywhere, 1}});
  EXPECT_THAT((std::array{hosts_of(ring, 10), hosts_of(ring, 11), hosts_of(ring, 31)}),
              ElementsAre("a", "d", "a"));
}

TEST(CqlRing, EachDatacenterSpreadsItsReplicasOverRacks) {
  EXPECT_EQ(hosts_of(ring_of({{"east", 2}, {"west", 1}}), 10), "acd");
  EXPECT_EQ(hosts_of(ring_of({{"east", 5}}), 10), "abc");
  EXPECT_EQ(hosts_of(ring_of({}), 10), "");
}

TEST(CqlRing, CountsLiveReplicasWhereTheLevelDoes) {
  const Ring ring = ring_of({{"east", 3}, {"west", 1}});
  const auto holds = [&](Consistency level, const std::vector<bool>& alive) {
    return !ring.shortfall(level, "east", alive);
  };
  EXPECT_TRUE(holds(Consistency::local_quorum, {true, true, false, false}));
  EXPECT_FALSE(holds(Consistency::local_quorum, {true, false, false, true}));
  EXPECT_FALSE(holds(Consistency::quorum, {true, true, false, false}));
  EXPECT_FALSE(holds(Consistency::each_quorum, {true, true, true, false}));
  EXPECT_FALSE(holds(Consistency::local_one, {false, false, false, true}));
  EXPECT_TRUE(holds(Consistency::one, {false, false, false, true}));
}

}  // namespace
}  // namespace rowtide::cql
