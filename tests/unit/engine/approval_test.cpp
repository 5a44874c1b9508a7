#include "engine/safety/approval.h"

#include <gmock/gmock.h>

#include "engine/safety/impact.h"
#include "engine/schema/cure.h"

namespace rowtide {
namespace {

EntityRecord asking_about(std::initializer_list<Approval::Step> steps) {
  EntityRecord record;
  for (const Approval::Step step : steps) put_approval(record, {step, "subject", {.summary = "?"}});
  return record;
}

TEST(ApprovalTest, AnAnswerHoldsOnlyForItsSubject) {
  EntityRecord record = asking_about({Approval::Step::sweep});
  EXPECT_TRUE(give_consent(record, {}));
  EXPECT_FALSE(open_questions(record));
  EXPECT_EQ(answer_to(record, Approval::Step::sweep, "subject"), Approval::Answer::go_ahead);
  EXPECT_EQ(answer_to(record, Approval::Step::sweep, "another"), Approval::Answer::none);
}

TEST(ApprovalTest, AQuestionThatHoldsTheEntityHidesTheOthers) {
  EntityRecord record = asking_about({Approval::Step::sweep, Approval::Step::change_database});
  EXPECT_FALSE(give_consent(record, {.answer = Approval::Answer::keep}));
  EXPECT_TRUE(give_consent(record, {}));
  EXPECT_EQ(answer_to(record, Approval::Step::sweep, "subject"), Approval::Answer::none);
}

TEST(ApprovalTest, ASweepWaitsPastHalfOfATableAndFromAHundredRows) {
  const auto waits = [](std::uint64_t deleted, std::uint64_t rows, Sweep sweep = Sweep::missed) {
    return !why_sweep_waits({}, sweep, Ownership::State::own, deleted, rows).empty();
  };
  EXPECT_FALSE(waits(99, 99));
  EXPECT_TRUE(waits(100, 100));
  EXPECT_FALSE(waits(100, 200));
  EXPECT_TRUE(waits(100, 199));
  EXPECT_FALSE(waits(101, 202));
  EXPECT_FALSE(waits(500, 500, Sweep::source_deleted));
  EXPECT_FALSE(waits(500, 500, Sweep::requested));
}

TEST(ApprovalTest, TheSourcesOwnDeleteVouchesForNoOther) {
  EXPECT_EQ(wider(Sweep::none, Sweep::source_deleted), Sweep::source_deleted);
  EXPECT_EQ(wider(Sweep::source_deleted, Sweep::filtered), Sweep::missed);
  EXPECT_EQ(wider(Sweep::source_deleted, Sweep::missed), Sweep::missed);
}

}  // namespace
}  // namespace rowtide
