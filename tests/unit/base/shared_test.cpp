#include "base/shared.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace rowtide {
namespace {

TEST(Shared, AnUpdateLeavesOtherCopiesAsTheyWere) {
  const Shared<std::string> first = std::string("a");
  Shared<std::string> second = first;
  EXPECT_EQ(&*first, &*second);
  second.update([](std::string& text) { text += 'b'; });
  EXPECT_EQ(*first, "a");
  EXPECT_EQ(*second, "ab");
}

TEST(Shared, ComparesByValue) {
  EXPECT_TRUE(Shared<int>(1) == Shared<int>(1));
  EXPECT_FALSE(Shared<int>(1) == Shared<int>(2));
  EXPECT_FALSE(Shared<int>(0) == Shared<int>());
  EXPECT_TRUE(SharedList<int>({1, 2}) == SharedList<int>(std::vector{1, 2}));
  EXPECT_FALSE(SharedList<int>({1, 2}) == SharedList<int>({2, 1}));
}

TEST(SharedList, AnItemOutlivesItsList) {
  SharedList<std::string> list{"a", "b"};
  const Shared<std::string> item = list.share(list[1]);
  list.update([](std::vector<std::string>& items) { items.clear(); });
  EXPECT_TRUE(list.empty());
  EXPECT_EQ(*item, "b");
}

}  // namespace
}  // namespace rowtide
