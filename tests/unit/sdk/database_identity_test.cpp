#include "sdk/database_identity.h"

#include <gtest/gtest.h>

#include <utility>

#include "sdk/table_mapping.h"

namespace rowtide {
namespace {

using Clues = std::vector<std::pair<std::string, std::string>>;

DatabaseIdentity known_by(const Clues& clues, std::string_view database = "shop") {
  DatabaseIdentity identity = DatabaseIdentity::named("system", database);
  for (const auto& [subject, value] : clues) identity.add_clue(subject, value);
  return identity;
}

TEST(DatabaseIdentity, AnUnknownIdMatchesAny) {
  EXPECT_TRUE(DatabaseIdentity{.id = "a"}.continues(""));
  EXPECT_TRUE(DatabaseIdentity{}.continues("a"));
}

TEST(DatabaseIdentity, APlainIdMustBeEqual) {
  EXPECT_TRUE(DatabaseIdentity{.id = "a"}.continues("a"));
  EXPECT_FALSE(DatabaseIdentity{.id = "a"}.continues("b"));
}

TEST(DatabaseIdentity, OneClueThatHoldsIsEnough) {
  const std::string earlier = known_by({{"host", "a"}, {"table t", "monday"}}).id;
  EXPECT_TRUE(known_by({{"host", "b"}, {"table t", "monday"}}).continues(earlier));
  EXPECT_TRUE(known_by({{"host", "a"}, {"table t", "friday"}}).continues(earlier));
  EXPECT_FALSE(known_by({{"host", "b"}, {"table t", "friday"}}).continues(earlier));
  EXPECT_FALSE(known_by({{"host", "b"}}).continues(earlier));
}

TEST(DatabaseIdentity, CluesAboutOtherThingsSayNothing) {
  EXPECT_TRUE(known_by({{"user b", "2"}}).continues(known_by({{"user a", "1"}}).id));
}

TEST(DatabaseIdentity, ASubjectMayHaveSeveralValues) {
  const std::string earlier = known_by({{"node", "1"}, {"node", "2"}}).id;
  EXPECT_TRUE(known_by({{"node", "2"}, {"node", "3"}}).continues(earlier));
  EXPECT_FALSE(known_by({{"node", "3"}, {"node", "4"}}).continues(earlier));
}

TEST(DatabaseIdentity, NoClueMakesUpForAnotherName) {
  const Clues clues{{"host", "a"}};
  EXPECT_FALSE(known_by(clues, "shop copy").continues(known_by(clues, "shop").id));
}

TEST(DatabaseIdentity, APrimarysNameCountsOnlyForItsReplicas) {
  DatabaseIdentity primary = known_by({{"host", "a"}});
  primary.add_primary_name("1");
  DatabaseIdentity other = known_by({{"host", "b"}});
  other.add_primary_name("1");
  EXPECT_FALSE(other.continues(primary.id));
  other.add_predecessor("1");
  EXPECT_TRUE(other.continues(primary.id));
}

TEST(DatabaseIdentity, KeepsItsStoredForm) {
  EXPECT_EQ(known_by({{"a", "abc"}}, "").id,
            "system:ef46db3751d8e999 d24ec4f1a98c6e5b=44bc2cf5ad770999");
}

TEST(Signature, IsFoundAmongOtherText) {
  EXPECT_EQ(signed_comment("a1.b2"), "Made by Rowtide: a1.b2");
  EXPECT_EQ(signature_in("Made by Rowtide: a1.b2"), "a1.b2");
  EXPECT_EQ(signature_in("Orders. Made by Rowtide: a1.b2\nAsk Ada."), "a1.b2");
  EXPECT_EQ(signature_in("Made by Rowtide"), "");
  EXPECT_EQ(signature_in(""), "");
}

}  // namespace
}  // namespace rowtide
