#include "engine/mirror/fold.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <array>
#include <deque>
#include <map>
#include <set>

#include "engine/lane/signals.h"

namespace rowtide {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const Cell left_out = Cell::unchanged();
const Layout current_layout{{"id", "int", true}, {"big", "text", false}};
const SavedSchema saved{.source = {.columns = {{.id = 1, .name = "id", .type_tag = "int"},
                                               {.id = 2, .name = "big", .type_tag = "text"}}},
                        .former_names = {{"old_id", 1}}};
const Selection selection{.columns = saved.source.columns, .key = {0}};

using Pair = std::array<Cell, 2>;

std::vector<std::string> joined(const Rows& rows) {
  std::vector<std::string> lines;
  for (const Row row : rows) {
    std::string& line = lines.emplace_back();
    for (const Cell cell : row) line += (line.empty() ? "" : ",") + std::string(cell.value());
  }
  return lines;
}

class FoldTest : public testing::Test {
 protected:
  FoldTest() { fold_.layout(current_layout); }

  void insert(Pair row) { fold_.change({Operation::insert, {}, row}); }
  void update(Pair row) { fold_.change({Operation::update, {}, row}); }
  void update(Pair before, Pair row) { fold_.change({Operation::update, before, row}); }
  void remove(Cell key) { fold_.change({Operation::remove, Pair{key, left_out}, {}}); }

  Fold fold_{selection, saved, Fold::Mode::by_value, 0};
};

TEST_F(FoldTest, AnInsertAndADeleteIsStillADelete) {
  insert({Cell("1"), Cell("a")});
  remove(Cell("1"));
  EXPECT_THAT(joined(fold_.result().deletes), ElementsAre("1"));
  EXPECT_THAT(joined(fold_.result().inserts), IsEmpty());
}

TEST_F(FoldTest, AValueThatIsLeftOutFollowsTheOldKey) {
  insert({Cell("1"), Cell("a")});
  update({Cell("1"), left_out}, {Cell("2"), left_out});
  EXPECT_THAT(joined(fold_.result().deletes), ElementsAre("1"));
  EXPECT_THAT(joined(fold_.result().upserts), ElementsAre("2,a"));
}

TEST_F(FoldTest, AValueThatIsLeftOutComesFromTheOldRow) {
  update({Cell("1"), Cell("a")}, {left_out, left_out});
  EXPECT_THAT(joined(fold_.result().upserts), ElementsAre("1,a"));
}

TEST_F(FoldTest, AValueFromBeforeARestartIsNotTrusted) {
  update({Cell("1"), Cell("later")});
  fold_.restart();
  update({Cell("1"), left_out});
  EXPECT_THAT(joined(fold_.result().marked), ElementsAre("1"));
}

TEST_F(FoldTest, RowsWithANullKeyAreCounted) {
  insert({Cell::null(), Cell("a")});
  insert({Cell::null(), Cell("b")});
  remove(Cell::null());
  EXPECT_EQ(fold_.result().keyless.size(), 1);
  remove(Cell::null());
  EXPECT_EQ(fold_.result().keyless.size(), 0);
}

TEST_F(FoldTest, OnlyAnUntouchedInsertCanBeSkipped) {
  insert({Cell("1"), Cell("a")});
  insert({Cell("2"), Cell("a")});
  update({Cell("2"), Cell("b")});
  EXPECT_THAT(joined(fold_.inserted_keys(false)), ElementsAre("1", "2"));
  EXPECT_THAT(joined(fold_.inserted_keys(true)), ElementsAre("1"));
  fold_.forget(std::array{Cell("1")});
  EXPECT_THAT(joined(fold_.result().inserts), ElementsAre("2,b"));
}

TEST_F(FoldTest, AnotherOrderOfColumnsIsTheSameTable) {
  fold_.layout({current_layout[1], current_layout[0]});
  insert({Cell("a"), Cell("1")});
  EXPECT_THAT(joined(fold_.result().inserts), ElementsAre("1,a"));
}

TEST_F(FoldTest, AnyOtherLayoutIsASchemaChange) {
  EXPECT_THROW(fold_.layout({current_layout[0]}), SchemaChanged);
  EXPECT_THROW(fold_.layout({current_layout[0], {"big", "json"}}), SchemaChanged);
  EXPECT_THROW(fold_.layout({{"id", "int", false}, current_layout[1]}), NeedsResync);
}

TEST(Fold, AnOlderLayoutOnlyMarksKeys) {
  Fold fold(selection, saved, Fold::Mode::any_layout, 0);
  fold.layout({{"gone", "text"}, {"old_id", "int", true}});
  fold.change({Operation::insert, {}, Pair{Cell("x"), Cell("1")}});
  EXPECT_THAT(joined(fold.result().marked), ElementsAre("1"));
}

TEST(Fold, OnlyAnUpdateOfARowInItsPlaceIsAPatch) {
  Fold fold(selection, saved, Fold::Mode::by_patch, 0);
  fold.layout(current_layout);
  const auto update = [&](std::string_view key) {
    fold.change({Operation::update, {}, Pair{Cell(key), left_out}});
  };
  update("1");
  update("1");
  update("2");
  fold.change({Operation::update, Pair{Cell("2"), left_out}, Pair{Cell("3"), left_out}});
  update("3");
  update("4");
  fold.restart();
  update("4");
  EXPECT_THAT(joined(fold.result().patches), ElementsAre("1,"));
  EXPECT_THAT(joined(fold.result().deletes), ElementsAre("2"));
  EXPECT_THAT(joined(fold.result().marked), ElementsAre("3", "4"));
}

TEST_F(FoldTest, RowsComeInTheOrderOfNumericKeys) {
  for (const char* key : {"100", "9", "20", "3"}) insert({Cell(key), Cell("a")});
  EXPECT_THAT(joined(fold_.result().inserts), ElementsAre("3,a", "9,a", "20,a", "100,a"));
}

using Table = std::map<std::string, std::string>;

struct Logged {
  std::optional<Operation> operation;  // Absent for a truncate.
  std::vector<Cell> before;
  std::vector<Cell> after;
};

// Makes one valid change to `table`, and returns it as the log would have it.
Logged change_at_random(Table& table, std::deque<std::string>& strings) {
  const auto any_key =
      rc::gen::map(rc::gen::inRange(0, 5), [](int n) { return std::to_string(n); });
  const std::string& key = strings.emplace_back(*any_key);
  const std::string& other = strings.emplace_back(*any_key);
  const std::string& value = strings.emplace_back("v" + std::to_string(strings.size()));
  const int choice = *rc::gen::resize(100, rc::gen::inRange(0, 20));
  if (choice == 0) {
    table.clear();
    return {};
  }
  if (table.emplace(key, value).second) return {Operation::insert, {}, {Cell(key), Cell(value)}};
  if (choice < 6) {
    table.erase(key);
    return {Operation::remove, {Cell(key), left_out}, {}};
  }
  const Cell big = choice % 2 == 0 ? left_out : Cell(value);
  if (big.has_value()) table[key] = value;
  if (table.contains(other)) return {Operation::update, {}, {Cell(key), big}};
  table[other] = table.extract(key).mapped();
  return {Operation::update, {Cell(key), left_out}, {Cell(other), big}};
}

void apply_folded(const Folded& folded, const Table& source, Table& target) {
  std::set<std::string> seen;
  const auto key_of = [&](Row row) {
    RC_ASSERT(seen.emplace(row[0].value()).second);
    return std::string(row[0].value());
  };
  if (folded.truncated) target.clear();
  for (const Row key : folded.deletes) target.erase(key_of(key));
  for (const Row row : folded.inserts) target[key_of(row)] = row[1].value();
  for (const Row row : folded.upserts) target[key_of(row)] = row[1].value();
  for (const Row patch : folded.patches) {
    const std::string key = key_of(patch);
    RC_ASSERT(patch[1].is_unchanged());
    if (!target.contains(key) && source.contains(key)) target[key] = source.at(key);
  }
  for (const Row marked : folded.marked) {
    const std::string key = key_of(marked);
    target.erase(key);
    if (source.contains(key)) target[key] = source.at(key);
  }
}

TEST(Fold, TheTargetConvergesUnderAnyBatchingAndReplay) {
  EXPECT_TRUE(rc::check([] {
    std::deque<std::string> strings;
    Table source{{"0", "first"}, {"1", "second"}};
    Table target = source;
    std::vector<Logged> log(*rc::gen::inRange(1UL, 60UL));
    for (Logged& logged : log) logged = change_at_random(source, strings);

    const auto mode =
        *rc::gen::element(Fold::Mode::by_value, Fold::Mode::by_patch, Fold::Mode::by_key);
    int crashes = 3;
    for (std::size_t checkpoint = 0; checkpoint < log.size();) {
      const std::size_t end = *rc::gen::inRange(checkpoint + 1, log.size() + 1);
      Fold fold(selection, saved, mode, 0);
      fold.layout(current_layout);
      for (const Logged& logged : std::span(log).subspan(checkpoint, end - checkpoint)) {
        if (logged.operation) {
          fold.change({*logged.operation, logged.before, logged.after});
        } else {
          fold.truncate();
        }
      }
      apply_folded(fold.result(), source, target);
      if (*rc::gen::arbitrary<bool>() || crashes-- <= 0) checkpoint = end;
    }
    RC_ASSERT(target == source);
  }));
}

}  // namespace
}  // namespace rowtide
