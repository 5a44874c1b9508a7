#include "engine/lane/entity_state.h"

#include <gmock/gmock.h>

#include "scratch_folder.h"
#include "state/store/sqlite/sqlite_store.h"

namespace rowtide {
namespace {

class EntityStateTest : public testing::Test {
 protected:
  using Phase = EntityRecord::Phase;

  EntityStateTest() {
    state_.stage_place("history", 5);
    state_.begin_copy(chunks_, /*target_was_empty=*/false);
    state_.finish_copy(EntityRecord::never, /*can_sweep=*/true);
  }

  EntityRecord saved() { return store_->entities().at(0); }

  const std::vector<std::string> chunks_{"a", "b"};
  ScratchFolder folder_;
  std::unique_ptr<Store> store_ = open_sqlite_store(folder_.path() / "store.db", "test");
  EntityState state_{*store_, {.id = "orders"}};
};

TEST_F(EntityStateTest, AFirstCopyLeadsStraightToFollowing) {
  EXPECT_EQ(saved().phase, Phase::following);
  EXPECT_EQ(saved().checkpoint, 5);
}

TEST_F(EntityStateTest, ARefillKeepsItsPlaceAndSweepsNothing) {
  state_.start_over({"a mask changed", Sweep::none}, "");
  EXPECT_EQ(saved().phase, Phase::copying);
  EXPECT_EQ(saved().checkpoint, 5);
  state_.finish_copy(EntityRecord::never, /*can_sweep=*/true);
  EXPECT_EQ(saved().phase, Phase::following);
}

TEST_F(EntityStateTest, ARefillThatLosesItsPlaceMustSweep) {
  state_.start_over({"a mask changed", Sweep::none}, "");
  state_.give_up_place();
  state_.stage_place("history", 9);
  state_.begin_copy(chunks_, /*target_was_empty=*/false);
  state_.finish_copy(EntityRecord::never, /*can_sweep=*/true);
  EXPECT_EQ(saved().phase, Phase::sweeping);
  state_.finish_sweep();
  EXPECT_EQ(saved().sweep, Sweep::none);
}

TEST_F(EntityStateTest, AStagedChangeIsSavedOnlyWithTheNextTransition) {
  state_.stage_restart_request("request");
  EXPECT_EQ(saved().order, "");
  state_.start_over({"a user asked for it", Sweep::requested}, "");
  EXPECT_EQ(saved().order, "request");
  EXPECT_EQ(saved().phase, Phase::starting);
}

TEST_F(EntityStateTest, AResendIsSavedTogetherWithTheCheckpointPastItsCause) {
  state_.resend("rows changed unlogged", 3);
  EXPECT_EQ(saved().phase, Phase::copying);
  EXPECT_EQ(saved().checkpoint, 8);
}

TEST_F(EntityStateTest, AReplayNeverGoesForwardAndTrustsNothing) {
  state_.replay_from(7);
  EXPECT_EQ(saved().checkpoint, 5);
  EXPECT_FALSE(EntityState(*store_, saved()).trusts_log());
}

}  // namespace
}  // namespace rowtide
