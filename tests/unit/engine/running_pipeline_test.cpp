#include "engine/pipeline/running_pipeline.h"

#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <random>

#include "base/log.h"
#include "engine/memory_target.h"
#include "engine/pipeline/offline_lanes.h"
#include "engine/pipeline/operations.h"
#include "engine/pipeline/state_folder.h"
#include "scratch_folder.h"

namespace rowtide {
namespace {

// A MemorySource whose listing of tables can be made to fail.
class UnlistableSource final : public Source, private SourceCatalog {
 public:
  struct Listing {
    std::atomic<bool> fails = false;
    std::atomic<int> polls_after_failure = 0;
  };

  UnlistableSource(MemorySource::Database& database, Listing& listing)
      : source_(database), listing_(listing) {}

  SourceTraits traits() const override { return source_.traits(); }
  std::vector<Check> check_connection(Stop) override { return {}; }
  DatabaseIdentity identify(Stop stop) override { return source_.identify(stop); }
  std::vector<Check> check(const SourceNeeds&, Stop) override { return {}; }
  SourceCatalog& catalog() override { return *this; }
  ChangeLog& log() override { return source_.log(); }
  TableReader& reader() override { return source_.reader(); }

 private:
  std::vector<TableName> list_tables(Stop stop) override {
    if (!listing_.fails) return source_.catalog().list_tables(stop);
    has_just_failed_ = true;
    throw Error(Problem{.code = "test.unlistable"});
  }

  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) override {
    if (has_just_failed_.exchange(false)) ++listing_.polls_after_failure;
    return source_.catalog().describe(tables, stop);
  }

  MemorySource source_;
  Listing& listing_;
  std::atomic<bool> has_just_failed_ = false;
};

class PipelineTest : public testing::Test {
 protected:
  PipelineTest() {
    current = this;
    // Before any thread starts, because ThreadSanitizer cannot see how spdlog guards its set-up.
    spdlog::default_logger();
    for (int id = 0; id < 200; ++id) source_.put(std::to_string(id), "first");
  }

  void start() {
    pipeline_.reset();
    pipeline_ = std::make_unique<RunningPipeline>(config_, state_);
    pipeline_->start(Starter::command, {});
  }

  bool catch_up() { return pipeline_->catch_up(pipeline_->entities(), {}); }

  void set_desired_states(DesiredState desired) {
    config_.desired_states[{{"main", "t"}, "mirror"}] = std::move(desired);
    ASSERT_TRUE(pipeline_->revise(config_, [](const Entity&) {}, {}));
  }

  // Changes rows 0 to 99.
  std::jthread load() {
    return std::jthread([this](Stop stop) {
      std::minstd_rand random(1717);
      while (sleep_unless_stopped(std::chrono::microseconds(100), stop)) {
        const std::string key = std::to_string(random() % 100);
        source_.put(key,
                    random() % 4 == 0 ? std::nullopt : std::optional(std::to_string(random())));
      }
    });
  }

  Differences compare_as(CompareMode mode) {
    const auto results = verify(*pipeline_, pipeline_->entities(), mode, folder_.path(), {});
    EXPECT_FALSE(results.at(0).problem);
    return results.at(0).differences;
  }

  void TearDown() override {
    pipeline_.reset();
    log::divert(nullptr);
  }

  static inline PipelineTest* current = nullptr;
  const Connector connector_{.make_source = [](const SourceOptions&) -> std::unique_ptr<Source> {
                               return std::make_unique<UnlistableSource>(current->source_,
                                                                         current->listing_);
                             },
                             .make_target = [](const TargetOptions&) -> std::unique_ptr<Target> {
                               return std::make_unique<MemoryTarget>(current->target_);
                             }};
  PipelineConfig config_{.name = "test",
                         .source = {&connector_},
                         .targets = {{"mirror", &connector_}},
                         .entities = {{.table = {"main", "t"}, .target = "mirror"}}};
  MemorySource::Database source_;
  UnlistableSource::Listing listing_;
  MemoryTarget::Database target_;
  ScratchFolder folder_;
  StateFolder state_{folder_.path(), "test"};
  std::unique_ptr<RunningPipeline> pipeline_;
};

TEST_F(PipelineTest, ConvergesThroughRestartsAndLostReplies) {
  target_.loses_reply_every = 13;
  {
    const std::jthread writes = load();
    for (int restart = 0; restart < 6; ++restart) {
      start();
      sleep_for(std::chrono::milliseconds(restart * 15), {});
    }
  }
  ASSERT_TRUE(catch_up());
  EXPECT_EQ(target_.copy(), source_.rows);
}

TEST_F(PipelineTest, ACopyAloneEndsAfterItsCopyAndKeepsNoPlace) {
  OfflineLanes lanes(config_, state_);
  ASSERT_TRUE(lanes.copy_once({}));
  EXPECT_EQ(target_.copy(), source_.rows);
  EXPECT_EQ(lanes.statuses().at(0).reason, Hold::copied);
  EXPECT_EQ(state_.store().entities().at(0).phase, EntityRecord::Phase::starting);
  EXPECT_FALSE(state_.store().pipeline());
}

TEST_F(PipelineTest, ACopyAloneIsNotTriedAgain) {
  target_.loses_reply_every = 1;
  OfflineLanes lanes(config_, state_);
  EXPECT_FALSE(lanes.copy_once({}));
  EXPECT_EQ(lanes.statuses().at(0).state, EntityStatus::State::error);
  EXPECT_LE(target_.writes, config_.entities.at(0).copy.writers);
}

TEST_F(PipelineTest, OfflineLanesCompareAndRepair) {
  ASSERT_TRUE(OfflineLanes(config_, state_).copy_once({}));
  source_.put("7", "second");
  OfflineLanes lanes(config_, state_);
  lanes.resolve({});
  const auto results = verify(lanes, lanes.entities(), CompareMode::repair, folder_.path(), {});
  EXPECT_EQ(results.at(0).differences.repaired, 1);
  EXPECT_EQ(target_.copy(), source_.rows);
}

TEST_F(PipelineTest, ConvergesThroughPausesAtAnyMoment) {
  start();
  {
    const std::jthread writes = load();
    for (int pause = 0; pause < 20; ++pause) {
      set_desired_states({.hold = Hold::paused});
      set_desired_states({});
      sleep_for(std::chrono::milliseconds(pause), {});
    }
  }
  ASSERT_TRUE(catch_up());
  EXPECT_EQ(target_.copy(), source_.rows);
  EXPECT_EQ(pipeline_->statuses().at(0).resync_reason, "");
}

TEST_F(PipelineTest, APausedEntityKeepsItsPlaceAcrossARestart) {
  start();
  ASSERT_TRUE(catch_up());
  set_desired_states({.hold = Hold::paused});
  source_.put("7", "while paused");
  while (pipeline_->statuses().at(0).backlog == 0) sleep_for(std::chrono::milliseconds(1), {});
  start();
  EXPECT_EQ(target_.copy().at("7"), "first");
  set_desired_states({});
  ASSERT_TRUE(catch_up());
  EXPECT_EQ(target_.copy(), source_.rows);
  EXPECT_EQ(pipeline_->statuses().at(0).rows_copied, 0);
}

TEST_F(PipelineTest, ARestartRequestIsCarriedOutOnce) {
  const auto plant = [this] {
    const std::lock_guard lock(target_.mutex);
    target_.rows["900"] = "extra";
  };
  start();
  for (const RestartRequest& request : {RestartRequest{.id = "a", .existing = Existing::empty},
                                        RestartRequest{.id = "b", .is_resync = true}}) {
    ASSERT_TRUE(catch_up());
    plant();
    set_desired_states({.restart = request});
    ASSERT_TRUE(catch_up());
    EXPECT_EQ(target_.copy(), source_.rows);
    plant();
    start();
    ASSERT_TRUE(catch_up());
    EXPECT_TRUE(target_.copy().contains("900"));
  }
}

TEST_F(PipelineTest, AFailedListingIsLoggedOnceAndTheCatalogIsStillPolled) {
  static std::atomic<int> warnings;
  warnings = 0;
  log::divert([](const log::Line& line) {
    if (line.level == "warning" && line.problem->code == "test.unlistable") ++warnings;
  });
  config_.entities[0].table.name.clear();
  start();
  ASSERT_TRUE(catch_up());
  listing_.fails = true;
  const Deadline deadline(std::chrono::seconds(60));
  while (listing_.polls_after_failure < 2) {
    sleep_for(std::chrono::milliseconds(10), deadline.token());
  }
  EXPECT_EQ(warnings, 1);
}

TEST_F(PipelineTest, AGapEndsInAResync) {
  start();
  ASSERT_TRUE(catch_up());
  {
    const std::lock_guard lock(source_.mutex);
    source_.rows.erase("150");
    source_.log.push_back({"150"});
    source_.oldest_kept = source_.log.size();
  }
  ASSERT_TRUE(catch_up());
  EXPECT_EQ(target_.copy(), source_.rows);
  EXPECT_EQ(pipeline_->statuses().at(0).resync_reason, "The log is lost.");
}

TEST_F(PipelineTest, AGapThatDoesNotComeAgainCostsNoResync) {
  start();
  ASSERT_TRUE(catch_up());
  {
    const std::lock_guard lock(source_.mutex);
    source_.has_passing_gap = true;
  }
  ASSERT_TRUE(catch_up());
  EXPECT_EQ(pipeline_->statuses().at(0).resync_reason, "");
}

TEST_F(PipelineTest, VerifyUnderLoadFindsOnlyWhatWasPlanted) {
  start();
  const std::jthread writes = load();
  for (int run = 0; run < 5; ++run) ASSERT_EQ(compare_as(CompareMode::report).remaining(), 0);
  {
    const std::lock_guard lock(target_.mutex);
    target_.rows.erase("150");
    target_.rows["151"] = "other";
    target_.rows["900"] = "extra";
  }
  const Differences found = compare_as(CompareMode::repair);
  EXPECT_THAT((std::array{found.missing, found.different, found.extra, found.repaired}),
              testing::ElementsAre(1, 1, 1, 3));
  EXPECT_EQ(compare_as(CompareMode::report).remaining(), 0);
}

TEST_F(PipelineTest, ABadRowStopsTheEntityUntilTheSourceMendsIt) {
  start();
  ASSERT_TRUE(catch_up());
  source_.put("7", "bad");
  EXPECT_FALSE(catch_up());
  const Shared<Problem> problem = pipeline_->statuses().at(0).problem;
  ASSERT_TRUE(problem);
  EXPECT_THAT(problem->summary, testing::HasSubstr("id=7"));
  source_.put("7", "good");
  EXPECT_TRUE(catch_up());
  EXPECT_EQ(target_.copy(), source_.rows);
}

TEST_F(PipelineTest, QuarantineHoldsARowUntilItsKeyIsWrittenAgain) {
  config_.entities[0].on_bad_row = OnBadRow::quarantine;
  source_.put("7", "bad");
  start();
  ASSERT_TRUE(catch_up());
  EXPECT_EQ(target_.copy().size(), 199);
  EXPECT_EQ(list_quarantine(state_.store(), {}).size(), 1);
  source_.put("7", "good");
  ASSERT_TRUE(catch_up());
  EXPECT_EQ(target_.copy(), source_.rows);
  EXPECT_TRUE(list_quarantine(state_.store(), {}).empty());
}

}  // namespace
}  // namespace rowtide
