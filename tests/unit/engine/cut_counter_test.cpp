#include "engine/capture/cut_counter.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <array>
#include <map>
#include <numeric>
#include <set>

namespace rowtide {
namespace {

constexpr std::size_t table_count = 3 * cuts::tables_per_slice;

std::vector<std::size_t> some_tables() {
  std::vector<std::size_t> tables(*rc::gen::inRange(1UL, cuts::tables_per_slice));
  std::iota(tables.begin(), tables.end(), *rc::gen::inRange(0UL, table_count - tables.size()));
  return tables;
}

TEST(CutCounter, ThePiecesOfATransactionShareANumberThatStaysAtTheHorizon) {
  EXPECT_TRUE(rc::check([](std::uint32_t horizon) {
    CutCounter counter(horizon, table_count);
    std::optional<Cut> last;
    for (int transactions = *rc::gen::inRange(1, 20); transactions > 0; --transactions) {
      const Cut cut = counter.open(some_tables(), 1);
      RC_ASSERT((last ? cut > *last : cut == horizon));
      for (int pieces = *rc::gen::inRange(0, 4); pieces > 0; --pieces)
        RC_ASSERT(counter.open(some_tables(), cuts::bytes_per_span / 2) == cut);
      RC_ASSERT(counter.horizon() == cut);
      counter.close();
      RC_ASSERT(counter.horizon() > cut);
      last = cut;
    }
  }));
}

TEST(CutCounter, SpansAndSlicesOfSmallTransactionsAreBounded) {
  EXPECT_TRUE(rc::check([] {
    CutCounter counter(1, table_count);
    std::map<Cut, std::size_t> bytes_by_span;
    std::map<Cut, std::set<std::size_t>> tables_by_slice;
    for (int appends = 0; appends < 20; ++appends) {
      const std::vector<std::size_t> tables = some_tables();
      const std::size_t bytes = *rc::gen::inRange(1UL, cuts::bytes_per_span / 2);
      const Cut cut = counter.open(tables, bytes);
      counter.close();
      bytes_by_span[cut / cuts::span] += bytes;
      tables_by_slice[cut / cuts::slice].insert(tables.begin(), tables.end());
      RC_ASSERT(bytes_by_span[cut / cuts::span] <= cuts::bytes_per_span);
      RC_ASSERT(tables_by_slice[cut / cuts::slice].size() <= cuts::tables_per_slice);
    }
  }));
}

TEST(CutCounter, AnIdleSourceUsesNoNumbers) {
  CutCounter counter(1, 1);
  counter.open(std::array{0UL}, 1);
  counter.close();
  const Cut horizon = counter.horizon();
  counter.open({}, 0);
  counter.close();
  EXPECT_EQ(counter.horizon(), horizon);
}

}  // namespace
}  // namespace rowtide
