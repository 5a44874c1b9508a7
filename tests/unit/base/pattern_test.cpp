#include "base/pattern.h"

#include <gtest/gtest.h>

#include "base/problem.h"

namespace rowtide {
namespace {

TEST(Pattern, MatchesWholeNamesInAnyLetterCase) {
  const Pattern pattern(R"(public\.order|public\.orders)");
  EXPECT_TRUE(pattern.matches("Public.Orders"));
  EXPECT_FALSE(pattern.matches("public.orders_old"));
  EXPECT_FALSE(pattern.matches("my_public.orders"));
  EXPECT_FALSE(Pattern("orders", Pattern::Case::exact).matches("Orders"));
}

TEST(Pattern, TakesLookaheadsAndQuotes) {
  const Pattern pattern(R"(^(?!\Qaudit.\E).*)");
  EXPECT_TRUE(pattern.matches("auditor.log"));
  EXPECT_FALSE(pattern.matches("audit.log"));
}

TEST(Pattern, ReplacesWithGroups) {
  const Pattern pattern(R"(([^.]+)\.(?<schema>[^.]+)\.(.*))");
  EXPECT_EQ(pattern.replaced("shop.public.orders", R"($3_${schema}\.$1)"), "orders_public.shop");
  EXPECT_EQ(pattern.replaced("orders", "$1"), std::nullopt);
  EXPECT_THROW(pattern.replaced("a.b.c", "$7"), Error);
}

TEST(Pattern, RefusesBadSyntaxAndEndlessMatches) {
  EXPECT_THROW(Pattern("*.orders"), Error);
  EXPECT_THROW(Pattern("(a+)+").matches(std::string(60, 'a') + 'b'), Error);
}

}  // namespace
}  // namespace rowtide
