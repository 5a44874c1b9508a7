#include "connectors/postgres/source/preflight.h"

#include <gtest/gtest.h>

namespace rowtide::postgres {
namespace {

TEST(SourcePreflight, WarnsOfReleasesThatDecodeWithAStaleCatalog) {
  for (const int last_unsound : {140'017, 150'012, 160'008, 170'004}) {
    EXPECT_TRUE(release_warning(last_unsound)) << last_unsound;
    EXPECT_FALSE(release_warning(last_unsound + 1)) << last_unsound;
  }
  EXPECT_FALSE(release_warning(180'000));
  EXPECT_EQ(release_warning(150'002)->summary, "PostgreSQL 15.2 can leave changes out of its log.");
}

}  // namespace
}  // namespace rowtide::postgres
