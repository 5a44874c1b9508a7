#include "base/nearest.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace rowtide {
namespace {

std::string nearest_name(std::string_view typed) {
  const std::vector<std::string> names{"delete_rows",   "mysql",    "mongodb", "postgres",
                                       "redshift",      "entities", "id",      "on_bad_row",
                                       "database.user", "public.t", "where",   "user"};
  return nearest(typed, names);
}

TEST(Nearest, FindsWhatWasMistyped) {
  EXPECT_EQ(nearest_name("postgers"), "postgres");
  EXPECT_EQ(nearest_name("wehre"), "where");
  EXPECT_EQ(nearest_name("ID"), "id");
  EXPECT_EQ(nearest_name("onBadRows"), "on_bad_row");
  EXPECT_EQ(nearest_name("mongo"), "mongodb");
  EXPECT_EQ(nearest_name("entity"), "entities");
  EXPECT_EQ(nearest_name("username"), "user");
  EXPECT_EQ(nearest_name("database.usr"), "database.user");
}

TEST(Nearest, OffersNothingForAnotherWord) {
  for (const char* typed : {"soft_delete", "s3", "redis", "sqlite", "oracle", "on_bad_column", "x",
                            "database.sid", "public.ab", ""}) {
    EXPECT_EQ(nearest_name(typed), "") << typed;
  }
}

}  // namespace
}  // namespace rowtide
