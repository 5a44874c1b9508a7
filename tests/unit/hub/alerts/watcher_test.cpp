#include "hub/alerts/alarms.h"

#include <gmock/gmock.h>

#include "hub/scratch_hub.h"

namespace rowtide::hub {
namespace {

using State = EntityStatus::State;
using testing::ElementsAre;
using testing::IsEmpty;

class WatcherTest : public HubTest {
 protected:
  WatcherTest() {
    for (const char* name : {"a", "b", "c"}) {
      shop_.entities.push_back({.table = {"s", name}, .target = "t", .state = State::active});
    }
  }

  // What is told in that time, each as "kind code count-of-entities".
  std::vector<std::string> pass(int seconds) {
    std::vector<std::string> told;
    const auto subscription = hub_.notifications.listen([&](const Notification& each) {
      told.push_back(to_string(each.kind) + " " + each.problem.code + " " +
                     std::to_string(each.entities.size()));
    });
    for (int i = 0; i < seconds; ++i)
      watcher_->observe({&shop_, 1}, now_ += std::chrono::seconds(1));
    return told;
  }

  void set(std::size_t entity, State state, const std::string& code = "") {
    shop_.entities[entity].state = state;
    shop_.entities[entity].problem = code.empty() ? std::nullopt : std::optional(Problem{code});
  }

  PipelineReport shop_{.name = "shop", .journal_limit = 100};
  std::optional<Watcher> watcher_{std::in_place, store_, hub_.notifications};
  Watcher::Instant now_;
};

TEST_F(WatcherTest, TellsASharedTroubleOnceAcrossFlappingPausesAndRestarts) {
  set(0, State::error, "denied");
  set(1, State::error, "denied");
  set(2, State::error, "brief");
  EXPECT_THAT(pass(5), IsEmpty());
  set(2, State::active);
  EXPECT_THAT(pass(20), ElementsAre("error denied 2"));

  set(0, State::copying);
  EXPECT_THAT(pass(5), IsEmpty());
  set(0, State::error, "denied");
  set(1, State::hold);
  watcher_.emplace(store_, hub_.notifications);
  EXPECT_THAT(pass(20), IsEmpty());

  set(0, State::error, "full");
  EXPECT_THAT(pass(20), ElementsAre("error full 1"));
  set(0, State::active);
  EXPECT_THAT(pass(20), ElementsAre("recovery denied 1"));
  set(0, State::error, "denied");
  EXPECT_THAT(pass(20), ElementsAre("error denied 1"));
}

TEST_F(WatcherTest, TellsOfASourceThatIsDownOnceForAllEntities) {
  shop_.problem = Problem{"down"};
  for (std::size_t i = 0; i < 3; ++i) set(i, State::error, "down");
  EXPECT_THAT(pass(20), ElementsAre("error down 0"));

  shop_.problem.reset();
  for (std::size_t i = 0; i < 3; ++i) set(i, State::hold);
  EXPECT_THAT(pass(20), IsEmpty());
  set(0, State::active);
  EXPECT_THAT(pass(20), ElementsAre("recovery down 0"));
}

TEST_F(WatcherTest, TellsOfLagJournalWarningsAndSchemaChanges) {
  shop_.journal_bytes = 79;
  shop_.entities[0].lag = std::chrono::seconds(299);
  EXPECT_THAT(pass(20), IsEmpty());

  shop_.journal_bytes = 80;
  shop_.entities[0].lag = std::chrono::seconds(300);
  shop_.entities[1].quarantined = 1;
  shop_.entities[1].schema_changes = 1;
  set(2, State::hold, "schema.held");
  EXPECT_THAT(pass(20), ElementsAre("schema_change schema.followed 1",
                                    "schema_change schema.held 1", "warning alarm.quarantine 1",
                                    "lag alarm.lag 1", "journal alarm.journal 0"));

  shop_.journal_bytes = 0;
  shop_.entities[0].lag = {};
  shop_.entities[1].quarantined = 0;
  EXPECT_THAT(pass(20), ElementsAre("recovery alarm.journal 0"));
  shop_.entities[0].lag = std::chrono::seconds(0);
  EXPECT_THAT(pass(20), ElementsAre("recovery alarm.lag 1"));

  watcher_->observe({}, now_);
  EXPECT_THAT(store_.list("alarms"), IsEmpty());
}

TEST_F(WatcherTest, TellsOfTheLagOfEveryEntityThatNoUserHasPaused) {
  for (EntityStatus& entity : shop_.entities) entity.lag = std::chrono::seconds(300);
  set(0, State::error);
  set(1, State::hold);
  set(2, State::hold);
  shop_.entities[1].reason = Hold::schema_change;
  shop_.entities[2].reason = Hold::paused;
  shop_.problem = Problem{"down"};
  EXPECT_THAT(pass(20), ElementsAre("error down 0", "lag alarm.lag 2"));
}

TEST_F(WatcherTest, TellsOfALagThatStaysUnknown) {
  shop_.entities[0].attention = Attention::lag_unknown;
  EXPECT_THAT(pass(290), IsEmpty());
  EXPECT_THAT(pass(20), ElementsAre("lag alarm.lag_unknown 1"));
}

TEST_F(WatcherTest, TellsOfEachHoldAtOnceAndOnlyOnce) {
  set(0, State::hold);
  for (const char* column : {"x", "y"}) {
    shop_.entities[0].problem = Problem{"schema.held", "It has changed.", column};
    EXPECT_THAT(pass(1), ElementsAre("schema_change schema.held 1"));
    watcher_.emplace(store_, hub_.notifications);
    EXPECT_THAT(pass(2), IsEmpty());
  }
}

TEST_F(WatcherTest, TellsANewPipelineOfTheTroubleThatItsNamesakeHad) {
  set(0, State::error, "denied");
  EXPECT_THAT(pass(20), ElementsAre("error denied 1"));
  hub_.notifications.set_aside("shop");
  EXPECT_THAT(pass(20), ElementsAre("error denied 1"));
}

}  // namespace
}  // namespace rowtide::hub
