#include "api/server/failures.h"

#include <gtest/gtest.h>

#include "hub/errors.h"

namespace rowtide::api {
namespace {

using namespace hub;

TEST(Failures, TheTypeGivesTheStatusWhateverTheCode) {
  const Problem problem{.code = "config.unknown_table"};
  EXPECT_EQ(refusal_of(Unauthenticated(problem)).status(), 401);
  EXPECT_EQ(refusal_of(Forbidden(problem)).status(), 403);
  EXPECT_EQ(refusal_of(NotFound(problem)).status(), 404);
  EXPECT_EQ(refusal_of(Conflict(problem)).status(), 409);
  EXPECT_EQ(refusal_of(Unavailable(problem)).status(), 503);

  const http::Refusal slowed = refusal_of(TooMany(problem, std::chrono::seconds(4)));
  EXPECT_EQ(slowed.status(), 429);
  EXPECT_EQ(slowed.headers(), (http::Headers{{"Retry-After", "4"}}));
}

TEST(Failures, APlainErrorHasTheStatusOfItsArea) {
  EXPECT_EQ(refusal_of(Error(Problem{.code = "config.bad_value"})).status(), 400);
  EXPECT_EQ(refusal_of(Error(Problem{.code = "vault.damaged"})).status(), 503);
  EXPECT_EQ(refusal_of(Error(Problem{.code = "mapping.no_key"})).status(), 422);
}

}  // namespace
}  // namespace rowtide::api
