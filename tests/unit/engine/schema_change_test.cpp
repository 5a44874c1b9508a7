#include <gmock/gmock.h>

#include "engine/schema/evolution.h"

namespace rowtide {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Column text_column(int id, std::string name, int length = 10) {
  return {.id = id,
          .name = std::move(name),
          .type = {.length = length},
          .type_tag = std::to_string(length)};
}

TargetType type_of(const Column& column) { return {to_string(column.type), column.type}; }

// A target table that has followed (a, b) so far.
class SchemaChangeTest : public testing::Test {
 protected:
  SchemaChangeTest() {
    table_.columns.emplace();
    for (const Column& column : before_.source.columns) {
      before_.columns.push_back({column.id, column.name, column.name, type_of(column).name});
      table_.columns->push_back({column.name, type_of(column)});
    }
  }

  // The alterations, and last the word "resync" if one is needed.
  std::vector<std::string> steps_to(std::vector<Column> columns, bool drops = false) {
    const TableSchema now{.columns = std::move(columns), .revision = revision_};
    Mapping wanted{.selection = {.columns = now.columns}};
    for (const Column& column : now.columns) {
      wanted.origins.push_back({wanted.origins.size()});
      wanted.target.columns.push_back({column.name, column.type, type_of(column)});
    }
    const SourceChange change(before_.source, now);
    const Evolution evolution = evolve({before_, change, wanted, table_, drops});
    std::vector<std::string> steps;
    for (const Alteration& step : evolution.alterations) {
      constexpr std::array verbs{"add ", "rename ", "retype ", "allow null ", "drop "};
      steps.push_back(verbs.at(static_cast<std::size_t>(step.action)) + step.column +
                      step.new_name);
    }
    if (!evolution.resync_reason.empty() || !change.unlogged_change(now.columns).empty()) {
      steps.emplace_back("resync");
    }
    table_ = altered(table_, evolution.alterations);
    interim_ = evolution.interim;
    return steps;
  }

  const Column a_ = text_column(1, "a");
  const Column b_ = text_column(2, "b");
  SavedSchema before_{.source = {.columns = {a_, b_}}};
  Revision revision_;
  TargetTable table_;
  SavedSchema interim_;
};

TEST_F(SchemaChangeTest, AStepThatWasTakenIsNotTakenAgain) {
  const std::vector now{text_column(1, "c", 20), b_, text_column(3, "d")};
  EXPECT_THAT(steps_to(now), ElementsAre("rename ac", "retype c", "add d"));
  EXPECT_THAT(steps_to(now), IsEmpty());
}

TEST_F(SchemaChangeTest, ANewColumnWithValuesNeedsAResync) {
  Column added = text_column(3, "c");
  added.backfilled = true;
  EXPECT_THAT(steps_to({a_, b_, added}), ElementsAre("add c", "resync"));
}

TEST_F(SchemaChangeTest, ADroppedColumnStaysUnlessTheUserAsks) {
  EXPECT_THAT(steps_to({a_}), IsEmpty());
  EXPECT_THAT(steps_to({a_}, true), ElementsAre("drop b"));
}

TEST_F(SchemaChangeTest, AColumnThatWasAddedAndNeverWrittenGoesWithItsSourceColumn) {
  steps_to({a_, b_, text_column(3, "c")});
  before_ = interim_;
  EXPECT_THAT(steps_to({a_, b_, text_column(3, "c")}), IsEmpty());
  EXPECT_THAT(steps_to({a_, b_, text_column(3, "d")}), ElementsAre("add d", "drop c"));
  EXPECT_THAT(steps_to({a_, b_, text_column(3, "d")}), IsEmpty());
}

TEST_F(SchemaChangeTest, AColumnIsFoundUnderEachNameThatItGotJustBeforeACrash) {
  for (const std::string step : {"bc", "cd", "db", "be"}) {
    const std::vector now{a_, text_column(2, step.substr(1))};
    EXPECT_THAT(steps_to(now), ElementsAre("rename " + step));
    before_ = interim_;
    EXPECT_THAT(steps_to(now), IsEmpty());
  }
  EXPECT_THAT(steps_to({a_}, true), ElementsAre("drop e"));
}

TEST_F(SchemaChangeTest, ANameFromJustBeforeACrashGetsTheTypeOfItsNextColumn) {
  steps_to({a_, text_column(2, "c"), text_column(3, "d")});
  before_ = interim_;
  const auto number = [](int id, const char* name) {
    return Column{.id = id, .name = name, .type = {Kind::int32}, .type_tag = "int"};
  };
  EXPECT_THAT(steps_to({a_, number(4, "c"), number(5, "d")}),
              ElementsAre("drop c", "add c", "drop d", "add d", "resync"));
}

TEST_F(SchemaChangeTest, ARenameThatWasNotedAndNeverRanChangesNothing) {
  before_.columns[1].being_renamed_to = "c";
  EXPECT_THAT(steps_to({a_, text_column(2, "d")}), ElementsAre("rename bd"));
}

TEST_F(SchemaChangeTest, AColumnAddedByHandInPlaceOfARefusedRenameIsFilled) {
  before_.columns[1].being_renamed_to = "c";
  table_.columns->push_back({"c", type_of(b_)});
  EXPECT_THAT(steps_to({a_, text_column(2, "c")}), ElementsAre("resync"));
}

TEST_F(SchemaChangeTest, AReusedNameIsFilledAgain) {
  EXPECT_THAT(steps_to({a_, text_column(3, "b")}), ElementsAre("resync"));
}

TEST_F(SchemaChangeTest, AColumnOfAnUnrelatedTypeIsMadeAgainOnce) {
  const Column number{.id = 2, .name = "b", .type = {Kind::int32}, .type_tag = "int"};
  EXPECT_THAT(steps_to({a_, number}), ElementsAre("drop b", "add b", "resync"));
  EXPECT_THAT(steps_to({a_, number}), ElementsAre("resync"));
  table_ = altered(table_, {{.action = Alteration::Action::drop, .column = "b"}});
  EXPECT_THAT(steps_to({a_, number}), ElementsAre("add b", "resync"));
}

TEST_F(SchemaChangeTest, AColumnThatCannotBeRenamedIsReplacedAndFilledAgain) {
  const std::vector now{a_, text_column(2, "c")};
  table_.columns->back().renamable = false;
  EXPECT_THAT(steps_to(now), ElementsAre("drop b", "add c", "resync"));
  table_.columns->back().renamable = false;  // As after a user has run those steps.
  EXPECT_THAT(steps_to(now), ElementsAre("resync"));
}

TEST_F(SchemaChangeTest, SwappedNamesAreFilledAgain) {
  EXPECT_THAT(steps_to({text_column(1, "b"), text_column(2, "a")}), ElementsAre("resync"));
}

TEST_F(SchemaChangeTest, ANarrowerColumnKeepsItsWiderTarget) {
  EXPECT_THAT(steps_to({text_column(1, "a", 5), b_}), ElementsAre("resync"));
}

TEST_F(SchemaChangeTest, OnlyANewFileWithANewDefinitionIsARewrite) {
  revision_ = {.storage = "vacuumed"};
  EXPECT_THAT(steps_to({a_, b_}), IsEmpty());
  revision_.definition = "altered";
  EXPECT_THAT(steps_to({a_, b_}), ElementsAre("resync"));
}

TEST_F(SchemaChangeTest, AMaskStaysWithARenamedColumnAndWithItsName) {
  const TableSchema now{.columns = {text_column(1, "hidden"), text_column(3, "a")}};
  const MappingRules typed{
      .columns = {{.column = "A", .mask = Mask{}}, {.column = "b", .skip = true}}};
  const MappingRules rules =
      follow_renames(typed, now, SourceChange(before_.source, now).former_names({}));
  EXPECT_THAT(rules.columns, ElementsAre(testing::Field(&ColumnRule::column, "A"),
                                         testing::Field(&ColumnRule::column, "hidden")));
  EXPECT_TRUE(rules.columns.back().mask);
}

TEST_F(SchemaChangeTest, AMaskStaysWithAColumnThatTakesANameWithARuleOfItsOwn) {
  const TableSchema now{.columns = {text_column(1, "b"), text_column(2, "a")}};
  const MappingRules typed{
      .columns = {{.column = "a", .mask = Mask{}}, {.column = "b", .type = "text"}}};
  const MappingRules rules =
      follow_renames(typed, now, SourceChange(before_.source, now).former_names({}));
  EXPECT_THAT(rules.columns, testing::Each(testing::Field(&ColumnRule::mask, Mask{})));
}

TEST(SourceChange, ARenamedLabelChangesValuesAndAnAddedOneDoesNot) {
  const auto with_labels = [](std::vector<std::string> labels) {
    Column column = text_column(1, "mood");
    column.type.user_types = {{.name = {"p", "mood"}, .parts = std::move(labels)}};
    return TableSchema{.columns = {column}};
  };
  const TableSchema before = with_labels({"sad"});
  const TableSchema added = with_labels({"glad", "sad"});
  const TableSchema renamed = with_labels({"blue"});
  EXPECT_EQ(SourceChange(before, added).unlogged_change(added.columns), "");
  EXPECT_THAT(SourceChange(before, renamed).unlogged_change(renamed.columns), HasSubstr("mood"));
}

}  // namespace
}  // namespace rowtide
