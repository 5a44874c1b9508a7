#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <array>
#include <set>

#include "engine/lane/signals.h"
#include "engine/reload/tally.h"

namespace rowtide {
namespace {

using Value = std::optional<std::string>;
using Bag = std::multiset<Value>;

std::array<Cell, 1> row_of(const Value& value) { return {value ? Cell(*value) : Cell::null()}; }
Value value_of(Row row) { return row[0].has_value() ? Value(row[0].value()) : Value(); }

class TallyTest : public testing::Test {
 protected:
  void SetUp() override { selection_.columns = schema_.columns; }

  std::unique_ptr<Tally> begin(std::function<bool(const Transaction&)> was_loaded = {},
                               bool has_identity = true) const {
    auto tally = std::make_unique<Tally>(selection_, schema_, std::move(was_loaded));
    tally->layout({{"v", "", has_identity}});
    tally->transaction({1});
    return tally;
  }

  // A Tally borrows the cells that it is given.
  const std::array<Value, 4> values_{Value(), "", "a", "b"};
  const TableSchema schema_{.columns = {{.id = 1, .name = "v"}}};
  Selection selection_;
};

void apply_to(Bag& bag, const Folded& folded) {
  if (folded.truncated) bag.clear();
  for (const Row row : folded.deletes) {
    RC_ASSERT(bag.contains(value_of(row)));
    bag.erase(bag.find(value_of(row)));
  }
  for (const Row row : folded.inserts) bag.insert(value_of(row));
}

TEST_F(TallyTest, ItsResultDoesToAMultisetWhatTheChangesDid) {
  EXPECT_TRUE(rc::check([this] {
    const auto any_value = [this]() -> const Value& {
      return values_.at(*rc::gen::resize(100, rc::gen::inRange(0UL, values_.size())));
    };
    Bag source;
    for (int rows = *rc::gen::inRange(0, 8); rows > 0; --rows) source.insert(any_value());
    Bag target = source;
    const auto tally = begin();
    for (int changes = *rc::gen::inRange(0, 40); changes > 0; --changes) {
      const Value& before = any_value();
      const Value& after = any_value();
      const int kind = *rc::gen::resize(100, rc::gen::inRange(0, 20));
      if (kind == 19) {
        source.clear();
        tally->truncate();
      } else if (kind < 6 || !source.contains(before)) {
        source.insert(after);
        tally->change({Operation::insert, {}, row_of(after)});
      } else if (kind < 12) {
        source.erase(source.find(before));
        tally->change({Operation::remove, row_of(before), {}});
      } else {
        source.erase(source.find(before));
        source.insert(after);
        tally->change({Operation::update, row_of(before), row_of(after)});
      }
    }
    const Folded folded = tally->result();
    apply_to(target, folded);
    RC_ASSERT(target == source);
    for (const Row deleted : folded.deletes) {
      for (const Row inserted : folded.inserts) RC_ASSERT(value_of(deleted) != value_of(inserted));
    }
  }));
}

TEST_F(TallyTest, PassesOverTheTransactionsThatTheLoadSaw) {
  const auto tally = begin([](const Transaction& transaction) { return transaction.id != 2; });
  tally->change({.after = std::array{Cell("loaded")}});
  tally->transaction({2});
  tally->change({.after = std::array{Cell("new")}});
  tally->transaction({3});
  tally->truncate();
  const Folded folded = tally->result();
  EXPECT_FALSE(folded.truncated);
  ASSERT_EQ(folded.inserts.size(), 1);
  EXPECT_EQ(value_of(folded.inserts[0]), "new");
}

TEST_F(TallyTest, AnUnchangedValueComesFromTheOldRow) {
  const auto tally = begin();
  tally->change({Operation::update, std::array{Cell("large")}, std::array{Cell::unchanged()}});
  EXPECT_TRUE(tally->result().deletes.empty());
  EXPECT_TRUE(tally->result().inserts.empty());
}

TEST_F(TallyTest, NeedsALoadWhereTheLogDoesNotGiveTheWholeOldRow) {
  const std::array row{Cell("a")};
  EXPECT_THROW(begin()->change({Operation::update, {}, row}), NeedsResync);
  EXPECT_THROW(begin({}, /*has_identity=*/false)->change({Operation::remove, row, {}}),
               NeedsResync);
}

}  // namespace
}  // namespace rowtide
