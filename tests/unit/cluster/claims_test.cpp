#include <gmock/gmock.h>

#include "base/threads.h"
#include "cluster/real_servers.h"

namespace rowtide::cluster {
namespace {

class ClaimTest : public testing::Test {
 protected:
  ClaimTest() {
    database_->ask("INSERT INTO claims (pipeline, entity, duty) VALUES ('shop', 'e', 7)", {});
  }

  static std::unique_ptr<Claim> lane(Holder& holder, std::uint64_t assignment = 7) {
    return Claim::on_lane(holder.lease, holder.releaser, "shop", "e", assignment);
  }

  PostgresStore store_under(const Claim& claim) const {
    // With no stop, as for a hub that has yet to notice that its lease has run out.
    return {*database_, "shop", [&] { return Stamp{"e", claim.stamp().epoch}; }};
  }

  const std::shared_ptr<Database> database_ = empty_database();
  Holder old_{database_};
  Holder new_{database_};
};

TEST_F(ClaimTest, PassesOnOnlyWhenReleasedAndOnlyForTheLatestAssignment) {
  auto first = lane(old_);
  ASSERT_TRUE(first);
  EXPECT_FALSE(lane(new_));
  const std::uint64_t epoch = first->stamp().epoch;
  first.reset();
  EXPECT_FALSE(lane(new_, 6));
  const auto second = lane(new_);
  ASSERT_TRUE(second);
  EXPECT_GT(second->stamp().epoch, epoch);
  EXPECT_FALSE(second->was_seized());
}

TEST_F(ClaimTest, OfManyThatAskAtOnceOneGetsIt) {
  for (int round = 0; round < 10; ++round) {
    std::array<std::unique_ptr<Claim>, 6> claims;
    const auto ask = [&](std::size_t index, Stop) {
      claims.at(index) = lane(index % 2 == 0 ? old_ : new_);
    };
    for_each_in_parallel(claims.size(), claims.size(), ask, {});
    ASSERT_EQ(std::ranges::count_if(claims, [](const auto& claim) { return claim != nullptr; }), 1);
  }
}

TEST_F(ClaimTest, AHubThatHasLostItCannotMoveTheCheckpoint) {
  const auto first = lane(old_);
  PostgresStore stale = store_under(*first);
  stale.save_entity({.id = "e", .checkpoint = 1});
  old_.expire();
  const auto second = lane(new_);
  ASSERT_TRUE(second);
  EXPECT_TRUE(second->was_seized());
  PostgresStore fresh = store_under(*second);
  fresh.save_entity({.id = "f", .checkpoint = 5});
  fresh.save_checkpoints(std::array{Checkpoint{&fresh, "e", 5}});

  // One lost claim refuses the whole group's checkpoints.
  const std::array both{Checkpoint{&fresh, "f", 2}, Checkpoint{&stale, "e", 2}};
  EXPECT_EQ(code_thrown_by([&] { fresh.save_checkpoints(both); }), "cluster.fenced");
  EXPECT_EQ(code_thrown_by([&] { stale.remove_entity("e"); }), "cluster.fenced");
  EXPECT_EQ(code_thrown_by([&] { first->confirm(); }), "cluster.fenced");
  EXPECT_THAT(stale.entities(),
              testing::AllOf(testing::SizeIs(2),
                             testing::Each(testing::Field(&EntityRecord::checkpoint, 5))));
}

TEST_F(ClaimTest, ALateHolderHasTheNextOneReplay) {
  auto first = lane(old_);
  old_.expire();
  auto second = lane(new_);
  EXPECT_FALSE(second->replay());
  first->leave_replay({3});
  first.reset();
  old_.releaser.flush({});

  EXPECT_EQ(code_thrown_by([&] { second->confirm(); }), "cluster.fenced");
  second.reset();
  EXPECT_EQ(lane(new_)->replay().value_or(Replay{}).from, 3);
}

TEST_F(ClaimTest, NothingIsReplayedIfNobodyElseHasHadIt) {
  lane(old_)->leave_replay({3});
  EXPECT_FALSE(lane(new_)->replay());
}

TEST_F(ClaimTest, AHubWithOtherBrokersCannotJoin) {
  EXPECT_EQ(code_thrown_by([&] {
              Lease(*database_, {"stray", "", "others"}, {});
            }),
            "cluster.other_journal");
}

TEST_F(ClaimTest, AStoreOfALaterReleaseIsRefused) {
  database_->ask("UPDATE cluster SET format = 999", {});
  EXPECT_EQ(code_thrown_by([] { Database(server_in("ROWTIDE_TEST_STORE", read_store_url), {}); }),
            "store.too_new");
}

}  // namespace
}  // namespace rowtide::cluster
